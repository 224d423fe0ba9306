// The tree-path softmax of one row, written once for both backends, and its entry points.
//
// A Team works on one row. On the CPU it is one thread whose Value holds a different row in each lane; on a GPU it is a
// few threads of a warp, each holding a scalar. It offers rank() and width(), sum, top and sync across its members,
// alone() for a team of this member only, and exp, log1p, any and a wider accumulator for its Value.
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

// Nodes are numbered level by level from the root, 0, so that siblings are neighbours.
struct Tree {
  int levels, families, nodes, leaves;
  const int* table;  // the four arrays below, in that order

  DCTN_HD Range families_of(int level) const { return {table[level], table[level + 1]}; }
  DCTN_HD Family family(int i) const { return reinterpret_cast<const Family*>(table + levels + 1)[i]; }
  DCTN_HD Range leaves_under(int node) const {
    return reinterpret_cast<const Range*>(table + levels + 1 + 3 * families)[node];
  }
  DCTN_HD int node_of(int leaf) const { return table[levels + 1 + 3 * families + 2 * nodes + leaf]; }
};

template <class Real>
struct TreeArgs {
  Tree tree;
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

template <class Real, class Team>
class TreeRow {
 public:
  using Value = typename Team::Value;

  // Values of scratch memory that a row needs: one array over leaves and one over nodes, twice with a gradient.
  DCTN_HD static Index scratch_size(const Tree& tree, bool with_grad) {
    return (Index(tree.leaves) + tree.nodes) * (with_grad ? 2 : 1);
  }

  DCTN_HD TreeRow(const TreeArgs<Real>& args, Team team, Value* scratch)
      : row(scratch),
        grad(scratch + scratch_size(args.tree, false)),
        tree_(args.tree),
        mean_(args.mean),
        team_(team),
        node_(scratch + args.tree.leaves) {}

  // Logits go in here, and each method leaves its result here. Leaf k belongs to the member of rank k % width.
  Value* const row;
  Value* const grad;

  DCTN_HD void log_softmax() const {
    sum_up(row, node_);
    pass_down([&](auto team, Family family) {
      const Value rest = softmax(team, family, [&](int child, Value shifted, Value) { node_[child] = shifted; });
      const Value above = node_[family.parent] - team.log1p(rest);
      each(team, family.children, [&](int child) { node_[child] += above; });
    });
    each_leaf([&](int leaf) { row[leaf] = node_[tree_.node_of(leaf)]; });
  }

  DCTN_HD void log_softmax_backward() const {
    Value* const below = grad + tree_.leaves;
    sum_up(row, node_);
    sum_up(grad, below);
    pass_down([&](auto team, Family family) {
      const Value rest = softmax(team, family, [&](int child, Value, Value power) { node_[child] = power; });
      const Value above = node_[family.parent], share = below[family.parent] / (rest + Real(1));
      each(team, family.children,
           [&](int child) { node_[child] = above + pooling(child) * (below[child] - node_[child] * share); });
    });
    each_leaf([&](int leaf) { row[leaf] = node_[tree_.node_of(leaf)]; });
  }

  // Returns the loss, and leaves its gradient times `factor` in `row`. `target` is a leaf's number.
  DCTN_HD Value loss(Value target, Real omega, Real factor) const {
    const auto holds_target = [&](int node) {
      const Range leaves = tree_.leaves_under(node);
      return (target >= Real(leaves.begin)) & (target < Real(leaves.end));
    };
    Value path{};  // this member's share of -log P(path)
    sum_up(row, node_);
    pass_down([&](auto team, Family family) {
      const Value above = node_[family.parent];
      const auto on_path = holds_target(family.parent);
      if (!team.any(on_path)) {
        each(team, family.children, [&](int child) { node_[child] = above; });
        return;
      }
      const Value rest = softmax(team, family, [&](int child, Value shifted, Value power) {
        path = holds_target(child) ? path - shifted : path;
        node_[child] = power;
      });
      if (team.rank() == 0) path = on_path ? path + team.log1p(rest) : path;
      const Value share = omega * factor / (rest + Real(1));
      each(team, family.children, [&](int child) {
        const Value excess = holds_target(child) ? node_[child] - Real(1) - rest : node_[child];
        node_[child] = on_path ? above + excess * (share * pooling(child)) : above;
      });
    });

    Value flat{};
    const Value rest = softmax(team_, {0, tree_.leaves}, row, [&](int leaf, Value shifted, Value power) {
      flat = target == Real(leaf) ? -shifted : flat;
      row[leaf] = power;
    });
    const Value share = factor / (rest + Real(1));
    each_leaf([&](int leaf) {
      const Value excess = target == Real(leaf) ? row[leaf] - Real(1) - rest : row[leaf];
      row[leaf] = node_[tree_.node_of(leaf)] + excess * share;
    });
    // Without the test, omega = 0 would turn an impossible path into NaN instead of ignoring it.
    return team_.sum(omega == 0 ? flat : flat + omega * path) + team_.log1p(rest);
  }

  template <class Visit>
  DCTN_HD void each_leaf(Visit visit) const {
    each(team_, {0, tree_.leaves}, visit);
  }

 private:
  template <class Visit>
  DCTN_HD static void each(Team team, Range range, Visit visit) {
    for (int i = range.begin + team.rank(); i < range.end; i += team.width()) visit(i);
  }

  DCTN_HD Real pooling(int node) const {
    if (!mean_) return 1;
    const Range leaves = tree_.leaves_under(node);
    return Real(1) / Real(leaves.end - leaves.begin);
  }

  // Calls visit(team, family) for the families of a level: many small ones a member each, few large ones together.
  template <class Visit>
  DCTN_HD void each_family(int level, Visit visit) const {
    const Range families = tree_.families_of(level);
    const Index count = families.end - families.begin;
    const Index children = tree_.family(families.end - 1).children.end - tree_.family(families.begin).children.begin;
    const bool apart = team_.width() == 1 || children <= 8 * count * count;
    for (int i = families.begin + (apart ? team_.rank() : 0); i < families.end; i += apart ? team_.width() : 1) {
      visit(apart ? team_.alone() : team_, tree_.family(i));
    }
    team_.sync();
  }

  // sums[node] = the sum of `leaves` under it, except that the root's is only needed for a gradient.
  DCTN_HD void sum_up(const Value* leaves, Value* sums) const {
    each_leaf([&](int leaf) { sums[tree_.node_of(leaf)] = leaves[leaf]; });
    team_.sync();
    for (int level = tree_.levels - 1; level >= (sums == node_ ? 1 : 0); --level) {
      each_family(level, [&](Team team, Family family) {
        // An absolute error here is a relative error of the probabilities, so long sums are kept in double.
        typename Team::Wide sum{};
        each(team, family.children, [&](int child) { team.add(sum, sums[child]); });
        const Value total = team.total(sum);
        if (team.rank() == 0) sums[family.parent] = total;
      });
    }
  }

  // Visits the families from the root down. Each replaces its children's sums with what it passes on to them.
  template <class Visit>
  DCTN_HD void pass_down(Visit visit) const {
    if (team_.rank() == 0) node_[0] = Value{};
    team_.sync();
    for (int level = 0; level < tree_.levels; ++level) each_family(level, visit);
  }

  template <class Visit>
  DCTN_HD Value softmax(Team team, Family family, Visit visit) const {
    if (mean_) each(team, family.children, [&](int child) { node_[child] *= pooling(child); });
    return softmax(team, family.children, node_, visit);
  }

  // Calls visit(i, logit - top, exp(logit - top)), and returns the sum of the exponentials less one. Keeping that one
  // out preserves the small loss and gradient of a confident row.
  template <class Visit>
  DCTN_HD static Value softmax(Team team, Range range, const Value* logits, Visit visit) {
    Value top = Value{} - Real(INFINITY), rest{}, ties{};
    each(team, range, [&](int i) { top = greater(top, logits[i]); });
    top = team.top(top);
    each(team, range, [&](int i) {
      const Value shifted = logits[i] - top, power = team.exp(shifted);
      ties = shifted == Real(0) ? ties + Real(1) : ties;
      rest = shifted == Real(0) ? rest : rest + power;
      visit(i, shifted, power);
    });
    return team.sum(rest) + (team.sum(ties) - Real(1));
  }

  const Tree tree_;
  const bool mean_;
  const Team team_;
  Value* const node_;
};

}  // namespace dctn
