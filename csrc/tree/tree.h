// The tree-path softmax of one row, written once for both backends, and its entry points.
//
// A Team works on one row: a few threads of a warp, or the lanes of a CPU vector, or one CPU thread whose lanes each
// hold a different row. It keeps arrays of Cells and computes on Values, and offers:
//   each(range, visit)   shares out the indices; visit gets a slot, which reads and writes arrays at its index
//   read, write, once    one index for the whole team; once(v) is v for one member and 0 for the others
//   sum, top, any, sync  across the members; add and total sum in double; exp and log1p
//   rank, width, alone   for members that can each take a family of their own
#pragma once

#include "../common/portable.h"

namespace dctn {

struct Range {
  int begin, end;
};

// An inner node and its children.
struct Family {
  int parent;
  Range children;
};

// Leaves whose nodes are neighbours too: leaf k is node k + shift.
struct LeafRun {
  Range leaves;
  int shift;
};

// Nodes are numbered level by level from the root, 0, so that siblings are neighbours.
template <class Real>
struct Tree {
  static constexpr int kSlack = 16;  // after the reals, so that a vector may overhang them

  int levels, families, runs, nodes, leaves;
  const Real* table;  // the arrays below, in that order

  DCTN_HD const Real* first_leaf() const { return table; }
  DCTN_HD const Real* end_leaf() const { return table + nodes; }
  DCTN_HD const Real* leaf_share() const { return table + 2 * Index(nodes); }  // 1 / the leaves under each node
  DCTN_HD const Real* leaf_numbers() const { return table + 3 * Index(nodes); }
  DCTN_HD const int* integers() const { return reinterpret_cast<const int*>(leaf_numbers() + leaves + kSlack); }
  DCTN_HD Range families_of(int level) const { return {integers()[level], integers()[level + 1]}; }
  DCTN_HD Family family(int i) const { return reinterpret_cast<const Family*>(integers() + levels + 1)[i]; }
  DCTN_HD LeafRun run(int i) const {
    return reinterpret_cast<const LeafRun*>(integers() + levels + 1 + 3 * families)[i];
  }
};

template <class Real>
struct TreeArgs {
  Tree<Real> tree;
  bool mean;             // an inner node's logit is the mean of its leaves', not their sum
  View<Real> logits;     // (batch, leaves)
  View<Real> result;     // contiguous, like logits: log probabilities, or the gradient; optional for the loss
  View<Real> grad;       // tree_log_softmax_backward: the gradient of the log probabilities
  View<int64_t> target;  // tree_loss: (batch)
  View<Real> loss;       // tree_loss: (batch), or one element if `reduce`
  bool reduce;
  double omega, factor;  // the loss and its gradient are multiplied by `factor`
};

template <class Real>
void tree_log_softmax(const TreeArgs<Real>&, const Context&);
template <class Real>
void tree_log_softmax_backward(const TreeArgs<Real>&, const Context&);
template <class Real>
void tree_loss(const TreeArgs<Real>&, const Context&);

// The slot of a team whose members each take a whole index. `absent` is for slots that can overhang a range.
template <class Real, class Value>
struct WholeSlot {
  int index;

  template <class Cell>
  DCTN_HD Value get(const Cell* array, Real /*absent*/ = 0) const {
    return array[index] - Value{};
  }
  DCTN_HD void set(Value* array, Value value) const { array[index] = value; }
};

template <class Real, class Team>
class TreeRow {
 public:
  using Cell = typename Team::Cell;
  using Value = typename Team::Value;

  // The cells of scratch memory that a row needs: one array over leaves and one over nodes, twice with a gradient.
  DCTN_HD static Index scratch_size(const Tree<Real>& tree, bool with_grad) {
    return (padded(tree.leaves) + padded(tree.nodes)) * (with_grad ? 2 : 1);
  }

  DCTN_HD TreeRow(const TreeArgs<Real>& args, Team team, Cell* scratch)
      : tree_(args.tree),
        mean_(args.mean),
        // A loss needs the logits again after the tree has spoilt its leaves.
        in_place_(args.tree.runs == 1 && !args.target.data),
        team_(team),
        node_(scratch + padded(args.tree.leaves)),
        below_(node_ + scratch_size(args.tree, false)),
        row_(in_place_ ? node_ + args.tree.run(0).shift : scratch) {}

  // Logits go in here, and each method leaves its result here.
  DCTN_HD Cell* row() const { return row_; }
  DCTN_HD Cell* grad() const { return row_ + scratch_size(tree_, false); }

  DCTN_HD void log_softmax() const {
    sum_up(row_, node_);
    pass_down([&](Team team, Family family) {
      const Value rest = softmax(team, family, [&](auto child, Value shifted, Value) { child.set(node_, shifted); });
      const Value above = team.read(node_, family.parent) - team.log1p(rest);
      team.each(family.children, [&](auto child) { child.set(node_, child.get(node_) + above); });
    });
    if (!in_place_) each_leaf([&](auto leaf, int shift) { leaf.set(row_, leaf.get(node_ + shift)); });
  }

  DCTN_HD void log_softmax_backward() const {
    sum_up(row_, node_);
    sum_up(grad(), below_);
    pass_down([&](Team team, Family family) {
      const Value rest = softmax(team, family, [&](auto child, Value, Value power) { child.set(node_, power); });
      const Value above = team.read(node_, family.parent), share = team.read(below_, family.parent) / (rest + Real(1));
      team.each(family.children, [&](auto child) {
        child.set(node_, above + pooled(child, child.get(below_) - child.get(node_) * share));
      });
    });
    if (!in_place_) each_leaf([&](auto leaf, int shift) { leaf.set(row_, leaf.get(node_ + shift)); });
  }

  // Returns the loss, and leaves its gradient times `factor` in `row`. `target` is a leaf's number.
  DCTN_HD Value loss(Value target, Real omega, Real factor) const {
    const auto holds_target = [&](auto node) {
      return (target >= node.get(tree_.first_leaf())) & (target < node.get(tree_.end_leaf(), 0));
    };
    Value path{};  // this member's share of -log P(path)
    sum_up(row_, node_);
    pass_down([&](Team team, Family family) {
      const Value above = team.read(node_, family.parent);
      const auto on_path = holds_target(WholeSlot<Real, Value>{family.parent});
      if (!team.any(on_path)) return team.each(family.children, [&](auto child) { child.set(node_, above); });
      const Value rest = softmax(team, family, [&](auto child, Value shifted, Value power) {
        path = holds_target(child) ? path - shifted : path;
        child.set(node_, power);
      });
      path = on_path ? path + team.once(team.log1p(rest)) : path;
      const Value share = omega * factor / (rest + Real(1));
      team.each(family.children, [&](auto child) {
        const Value power = child.get(node_), excess = holds_target(child) ? power - Real(1) - rest : power;
        child.set(node_, on_path ? above + pooled(child, excess * share) : above);
      });
    });

    const auto is_target = [&](auto leaf) { return target == leaf.get(tree_.leaf_numbers(), -1); };
    Value flat{};
    const Value rest = softmax(team_, {0, tree_.leaves}, row_, [&](auto leaf, Value shifted, Value power) {
      flat = is_target(leaf) ? -shifted : flat;
      leaf.set(row_, power);
    });
    team_.sync();
    const Value share = factor / (rest + Real(1));
    each_leaf([&](auto leaf, int shift) {
      const Value power = leaf.get(row_), excess = is_target(leaf) ? power - Real(1) - rest : power;
      leaf.set(row_, leaf.get(node_ + shift) + excess * share);
    });
    // Without the test, omega = 0 would turn an impossible path into NaN instead of ignoring it.
    return team_.sum(omega == 0 ? flat : flat + omega * path) + team_.log1p(rest);
  }

 private:
  DCTN_HD static Index padded(Index cells) {
    return Team::kOverhang ? round_up(cells, Team::kOverhang) + Team::kOverhang : cells;
  }

  // Calls visit(leaf, the shift from it to its node).
  template <class Visit>
  DCTN_HD void each_leaf(Visit visit) const {
    for (int i = 0; i < tree_.runs; ++i) {
      const LeafRun run = tree_.run(i);
      team_.each(run.leaves, [&](auto leaf) { visit(leaf, run.shift); });
    }
  }

  template <class Slot>
  DCTN_HD Value pooled(Slot node, Value sum) const {
    return mean_ ? sum * node.get(tree_.leaf_share()) : sum;
  }

  // Calls visit(team, family) for the families of a level: many small ones a member each, few large ones together.
  template <class Visit>
  DCTN_HD void each_family(int level, Visit visit) const {
    const Range families = tree_.families_of(level);
    const Index count = families.end - families.begin;
    const Index children = tree_.family(families.end - 1).children.end - tree_.family(families.begin).children.begin;
    const bool apart = children <= 8 * count * count;
    for (int i = families.begin + (apart ? team_.rank() : 0); i < families.end; i += apart ? team_.width() : 1) {
      visit(apart ? team_.alone() : team_, tree_.family(i));
    }
    team_.sync();
  }

  // sums[node] = the sum of `leaves` under it, except that the root's is only needed for a gradient.
  DCTN_HD void sum_up(const Cell* leaves, Cell* sums) const {
    if (!in_place_) each_leaf([&](auto leaf, int shift) { leaf.set(sums + shift, leaf.get(leaves)); });
    team_.sync();
    for (int level = tree_.levels - 1; level >= (sums == node_ ? 1 : 0); --level) {
      each_family(level, [&](Team team, Family family) {
        // An absolute error here is a relative error of the probabilities, so long sums are kept in double.
        typename Team::Wide sum{};
        team.each(family.children, [&](auto child) { team.add(sum, child.get(sums, 0)); });
        team.write(sums, family.parent, team.total(sum));
      });
    }
  }

  // Visits the families from the root down. Each replaces its children's sums with what it passes on to them.
  template <class Visit>
  DCTN_HD void pass_down(Visit visit) const {
    team_.write(node_, 0, Value{});
    team_.sync();
    for (int level = 0; level < tree_.levels; ++level) each_family(level, visit);
  }

  template <class Visit>
  DCTN_HD Value softmax(Team team, Family family, Visit visit) const {
    if (mean_) team.each(family.children, [&](auto child) { child.set(node_, pooled(child, child.get(node_))); });
    return softmax(team, family.children, node_, visit);
  }

  // Calls visit(slot, logit - top, exp(logit - top)), and returns the sum of the exponentials less one. Keeping that
  // one out preserves the small loss and gradient of a confident row.
  template <class Visit>
  DCTN_HD static Value softmax(Team team, Range range, const Cell* logits, Visit visit) {
    const Real lowest = -Real(INFINITY);
    Value top = lowest - Value{}, rest{}, ties{};
    team.each(range, [&](auto slot) { top = greater(top, slot.get(logits, lowest)); });
    top = team.top(top);
    team.each(range, [&](auto slot) {
      const Value shifted = slot.get(logits, lowest) - top, power = team.exp(shifted);
      ties = shifted == Real(0) ? ties + Real(1) : ties;
      rest = shifted == Real(0) ? rest : rest + power;
      visit(slot, shifted, power);
    });
    return team.sum(rest) + (team.sum(ties) - Real(1));
  }

  const Tree<Real> tree_;
  const bool mean_, in_place_;
  const Team team_;
  Cell* const node_;
  Cell* const below_;  // the gradient, summed over the leaves under each node
  Cell* const row_;
};

}  // namespace dctn
