// The tree operators on the CPU. Threads take runs of rows; teams_cpu.h has the two uses of the vector lanes.
#include <string>

#include "../common/threads.h"
#include "teams_cpu.h"

namespace dctn {
namespace {

// Runs compute(block, rows) between reading and writing each block of rows, and sums what it returns.
template <class Team, class Real, class Compute>
double over_blocks(const TreeArgs<Real>& args, Compute compute) {
  using Block = TreeRow<Real, Team>;
  using Cell = typename Team::Cell;
  const Index batch = args.logits.size[0], blocks = ceil_div(batch, Team::kRows);
  if (args.result.data) prefer_huge_pages(args.result.data, batch * args.tree.leaves);
  double total;
  sum_in_parallel(blocks, threads_for(40.0 * batch * args.tree.nodes, blocks), &total, 1, [&](Span piece, double* sum) {
    Buffer<Real> scratch;
    const Index size = Block::scratch_size(args.tree, args.grad.data) * Team::kRows;
    Ahead ahead;
    const Block block(args, {{&ahead}}, reinterpret_cast<Cell*>(scratch.get(size)));
    for (Index b = piece.begin; b < piece.end; ++b) {
      const Span rows = Span{b, b + 1}.times(Team::kRows).within({0, batch});
      Team::read_rows(args.logits, rows, block.row());
      if (args.grad.data) Team::read_rows(args.grad, rows, block.grad());
      ahead.logits = uintptr_t(&args.logits(lesser(rows.end, batch - 1)));
      ahead.result = args.result.data ? uintptr_t(&args.result(rows.begin)) : ahead.logits;
      *sum += compute(block, rows);
      if (args.result.data) Team::write_rows(block.row(), rows, args.result);
    }
  });
  return total;
}

// `visited` is how many families of a row need a softmax. The costs are in cycles, roughly.
template <class Real, class Compute>
double over_rows(const TreeArgs<Real>& args, Index visited, Compute compute) {
  const Tree<Real>& tree = args.tree;
  const double rows = lesser<Index>(args.logits.size[0], kLanes<Real>);
  const double across = 30.0 * tree.nodes,
               along = 14.0 * tree.nodes / kLanes<Real> + 25.0 * tree.families + 90.0 * visited;
  return rows * along < across ? over_blocks<Along<Real>>(args, compute) : over_blocks<Across<Real>>(args, compute);
}

}  // namespace

// Each block is copied so that the compiler can see that no store changes it.

template <class Real>
void tree_log_softmax(const TreeArgs<Real>& args, const Context&) {
  over_rows(args, args.tree.families,
            [](const auto block, Span) __attribute__((flatten)) { return block.log_softmax(), 0.0; });
}

template <class Real>
void tree_log_softmax_backward(const TreeArgs<Real>& args, const Context&) {
  over_rows(args, args.tree.families,
            [](const auto block, Span) __attribute__((flatten)) { return block.log_softmax_backward(), 0.0; });
}

template <class Real>
void tree_loss(const TreeArgs<Real>& args, const Context&) {
  const double total = over_rows(args, args.tree.levels + 1, [&](const auto block, Span rows) __attribute__((flatten)) {
    Real targets[kLanes<Real>] = {};
    for (Index i = 0; i < rows.size(); ++i) {
      const int64_t target = args.target(rows.begin + i);
      if (target < 0 || target >= args.tree.leaves) {
        throw std::invalid_argument("target must lie in 0.." + std::to_string(args.tree.leaves - 1) + ", but holds " +
                                    std::to_string(target));
      }
      targets[i] = Real(target);
    }
    const Vec<Real> lanes = rows.size() == 1 ? splat(targets[0]) : load(targets);
    const Vec<Real> losses = block.loss(lanes, Real(args.omega), Real(args.factor));
    double sum = 0;
    for (Index i = 0; i < rows.size(); ++i) {
      sum += losses[i];
      if (!args.reduce) args.loss(rows.begin + i) = losses[i];
    }
    return sum;
  });
  if (args.reduce) args.loss(0) = Real(total * args.factor);
}

DCTN_INSTANTIATE(tree_log_softmax, TreeArgs);
DCTN_INSTANTIATE(tree_log_softmax_backward, TreeArgs);
DCTN_INSTANTIATE(tree_loss, TreeArgs);

}  // namespace dctn
