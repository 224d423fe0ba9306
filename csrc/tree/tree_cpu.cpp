// The tree operators on the CPU. Rows are transposed a vector's worth at a time, so that each lane holds one row and
// any shape of tree vectorises alike. Threads take runs of such blocks.
#include <string>

#include "../common/memory.h"
#include "../common/threads.h"
#include "../common/vector_math.h"
#include "tree.h"

namespace dctn {
namespace {

template <class Real>
struct Lanes {
  using Value = Vec<Real>;
  using Wide = typename VectorOf<double, kLanes<Real> * sizeof(double)>::Type;

  static constexpr int rank() { return 0; }
  static constexpr int width() { return 1; }
  static Lanes alone() { return {}; }
  static void sync() {}
  static Value sum(Value v) { return v; }
  static Value top(Value v) { return v; }
  static void add(Wide& sum, Value v) { sum += __builtin_convertvector(v, Wide); }
  static Value total(const Wide& sum) { return __builtin_convertvector(sum, Value); }
  static Value exp(Value v) { return exp_nonpositive(v); }
  static Value log1p(Value v) { return log1p_nonnegative(v); }
  static bool any(Vec<BitsOf<Real>> mask) {
    Value ones = mask ? splat<Real>(1) : Value{};
    return sum_each<1>(&ones)[0] != 0;
  }
};

// Calls move(first column, transposed) for square blocks that cover the columns; the last may overlap its neighbour.
template <class Real, class Move>
bool in_squares(const View<Real>& matrix, Span rows, Move move) {
  const Index columns = matrix.size[1];
  if (rows.size() < kLanes<Real> || columns < kLanes<Real> || matrix.stride[1] != 1) return false;
  for (Index k = 0; k < columns; k += kLanes<Real>) move(lesser(k, columns - kLanes<Real>));
  return true;
}

template <class Real>
__attribute__((noinline)) void read_rows(const View<Real> matrix, Span rows, Vec<Real>* to) {
  const auto square = [&](Index k) {
    Vec<Real> block[kLanes<Real>];
    DCTN_UNROLL
    for (int i = 0; i < kLanes<Real>; ++i) block[i] = load(&matrix(rows.begin + i) + k);
    transpose(block);
    DCTN_UNROLL
    for (int i = 0; i < kLanes<Real>; ++i) to[k + i] = block[i];
  };
  if (in_squares(matrix, rows, square)) return;
  std::fill_n(to, matrix.size[1], Vec<Real>{});
  for (Index i = 0; i < rows.size(); ++i) {
    Real* lane = reinterpret_cast<Real*>(to) + i;
    for (Index k = 0; k < matrix.size[1]; ++k) lane[k * kLanes<Real>] = matrix(rows.begin + i, k);
  }
}

template <class Real>
__attribute__((noinline)) void write_rows(const Vec<Real>* from, Span rows, const View<Real> matrix) {
  const auto square = [&](Index k) {
    Vec<Real> block[kLanes<Real>];
    DCTN_UNROLL
    for (int i = 0; i < kLanes<Real>; ++i) block[i] = from[k + i];
    transpose(block);
    DCTN_UNROLL
    for (int i = 0; i < kLanes<Real>; ++i) store(&matrix(rows.begin + i) + k, block[i]);
  };
  if (in_squares(matrix, rows, square)) return;
  for (Index i = 0; i < rows.size(); ++i) {
    const Real* lane = reinterpret_cast<const Real*>(from) + i;
    for (Index k = 0; k < matrix.size[1]; ++k) matrix(rows.begin + i, k) = lane[k * kLanes<Real>];
  }
}

// Runs compute(block, rows) between reading and writing each block of rows, and sums what it returns.
template <class Real, class Compute>
double over_rows(const TreeArgs<Real>& args, Compute compute) {
  using Block = TreeRow<Real, Lanes<Real>>;
  const Index batch = args.logits.size[0], blocks = ceil_div(batch, kLanes<Real>);
  if (args.result.data) prefer_huge_pages(args.result.data, batch * args.tree.leaves);
  double total;
  sum_in_parallel(blocks, threads_for(40.0 * batch * args.tree.nodes, blocks), &total, 1, [&](Span piece, double* sum) {
    Buffer<Real> scratch;
    const Index size = Block::scratch_size(args.tree, args.grad.data);
    const Block block(args, {}, reinterpret_cast<Vec<Real>*>(scratch.get(size * kLanes<Real>)));
    for (Index b = piece.begin; b < piece.end; ++b) {
      const Span rows = Span{b, b + 1}.times(kLanes<Real>).within({0, batch});
      read_rows(args.logits, rows, block.row);
      if (args.grad.data) read_rows(args.grad, rows, block.grad);
      *sum += compute(block, rows);
      if (args.result.data) write_rows(block.row, rows, args.result);
    }
  });
  return total;
}

}  // namespace

template <class Real>
void tree_log_softmax(const TreeArgs<Real>& args, const Context&) {
  over_rows(args, [](const auto& block, Span) __attribute__((flatten)) { return block.log_softmax(), 0.0; });
}

template <class Real>
void tree_log_softmax_backward(const TreeArgs<Real>& args, const Context&) {
  over_rows(args, [](const auto& block, Span) __attribute__((flatten)) { return block.log_softmax_backward(), 0.0; });
}

template <class Real>
void tree_loss(const TreeArgs<Real>& args, const Context&) {
  const double total = over_rows(args, [&](const auto& block, Span rows) __attribute__((flatten)) {
    Real targets[kLanes<Real>] = {};
    for (Index i = 0; i < rows.size(); ++i) {
      const int64_t target = args.target(rows.begin + i);
      if (target < 0 || target >= args.tree.leaves) {
        throw std::invalid_argument("target must lie in 0.." + std::to_string(args.tree.leaves - 1) + ", but holds " +
                                    std::to_string(target));
      }
      targets[i] = Real(target);
    }
    const Vec<Real> losses = block.loss(load(targets), Real(args.omega), Real(args.factor));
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
