// The tree operators on a GPU. A block copies a few rows into shared memory, or into the workspace if the tree is too
// large for that; a team of 1 to 32 threads, by the number of leaves, works on each; the block copies the results out.
#include "../common/launch.cuh"
#include "tree.h"

namespace dctn {

extern __shared__ double dynamic_shared[];

namespace {

template <class Real>
struct RowTeam : Team {
  using Value = Real;
  using Cell = Real;
  using Wide = double;
  static constexpr int kOverhang = 0;

  __device__ explicit RowTeam(int width) : Team(width) {}
  __device__ static RowTeam alone() { return RowTeam(1); }
  template <class Visit>
  __device__ void each(Range range, Visit visit) const {
    for (int i = range.begin + rank(); i < range.end; i += width()) visit(WholeSlot<Real, Real>{i});
  }
  __device__ static Real read(const Real* array, int i) { return array[i]; }
  __device__ void write(Real* array, int i, Real value) const {
    if (rank() == 0) array[i] = value;
  }
  __device__ Real once(Real value) const { return rank() == 0 ? value : Real(0); }
  __device__ static void add(double& sum, Real value) { sum += value; }
  __device__ Real total(double part) const { return Real(sum(part)); }
  __device__ static Real exp(Real value) { return std::exp(value); }
  __device__ static Real log1p(Real value) { return std::log1p(value); }
  __device__ static bool any(bool value) { return value; }
};

template <class Real>
using Row = TreeRow<Real, RowTeam<Real>>;

enum class Job { kLogSoftmax, kBackward, kLoss };

template <class Real>
struct Layout {
  int team;
  Index pitch;      // of the rows' scratch memory
  Real* workspace;  // null: shared memory
  double* parts;    // each block's sum of losses; null if there is only one block
};

template <class Real>
__device__ Real row_loss(const TreeArgs<Real>& args, const Row<Real>& row, Index n) {
  const int64_t target = args.target(n);
  const bool valid = 0 <= target && target < args.tree.leaves;
  const Real poison = valid ? Real(1) : Real(NAN);
  return poison * row.loss(Real(valid ? target : 0), Real(args.omega), poison * Real(args.factor));
}

template <class Real, Job kJob>
__global__ void __launch_bounds__(kBlock) tree_kernel(TreeArgs<Real> args, Layout<Real> layout) {
  const int at_once = blockDim.x / layout.team, leaves = args.tree.leaves, mine = threadIdx.x / layout.team;
  Real* scratch = layout.workspace ? layout.workspace + Index(blockIdx.x) * at_once * layout.pitch
                                   : reinterpret_cast<Real*>(dynamic_shared);
  const RowTeam<Real> team(layout.team);
  const Row<Real> row(args, team, scratch + mine * layout.pitch);
  const Index batch = args.logits.size[0], grad_offset = row.grad() - row.row();
  Real* const first_row = row.row() - mine * layout.pitch;
  double sum = 0;

  for (Index first = Index(blockIdx.x) * at_once; first < batch; first += Index(gridDim.x) * at_once) {
    const int rows = int(lesser<Index>(at_once, batch - first));
    for (int e = threadIdx.x; e < rows * leaves; e += blockDim.x) {
      Real* to = first_row + e / leaves * layout.pitch + e % leaves;
      *to = args.logits(first + e / leaves, e % leaves);
      if (kJob == Job::kBackward) to[grad_offset] = args.grad(first + e / leaves, e % leaves);
    }
    __syncthreads();
    if (mine < rows) {
      if (kJob == Job::kLogSoftmax) row.log_softmax();
      if (kJob == Job::kBackward) row.log_softmax_backward();
      if (kJob == Job::kLoss) {
        const Real loss = row_loss(args, row, first + mine);
        if (team.rank() == 0) sum += loss;
        if (team.rank() == 0 && !args.reduce) args.loss(first + mine) = loss;
      }
    }
    __syncthreads();
    // Each thread copies out the places that it will fill next, so the loop needs no third barrier.
    for (int e = threadIdx.x; e < rows * leaves && args.result.data; e += blockDim.x) {
      args.result.data[first * leaves + e] = first_row[e / leaves * layout.pitch + e % leaves];
    }
  }

  if (kJob != Job::kLoss || !args.reduce) return;
  __shared__ double warp_sums[kWarps];
  sum = Team(kWarp).sum(sum);
  if (lane() == 0) warp_sums[threadIdx.x / kWarp] = sum;
  __syncthreads();
  if (threadIdx.x != 0) return;
  for (unsigned warp = 1; warp < blockDim.x / kWarp; ++warp) sum += warp_sums[warp];
  if (layout.parts) {
    layout.parts[blockIdx.x] = sum;
  } else {
    args.loss(0) = Real(sum * args.factor);
  }
}

template <Job kJob, class Real>
void run(const TreeArgs<Real>& args, const Context& context) {
  // Every GPU gives a block 48 KB without being asked; warp_sums takes a little.
  constexpr Index kSharedBytes = 47 << 10, kMostBlocks = 4096;
  // An odd pitch puts the rows on different banks.
  Layout<Real> layout{1, Row<Real>::scratch_size(args.tree, kJob == Job::kBackward) | 1, nullptr, nullptr};
  while (layout.team < kWarp && 8 * layout.team <= args.tree.leaves) layout.team *= 2;

  Grid grid{0};
  const auto block_bytes = [&] { return grid.threads / layout.team * layout.pitch * Index(sizeof(Real)); };
  while (grid.threads > kWarp && block_bytes() > kSharedBytes) grid.threads /= 2;
  grid.blocks = lesser(kMostBlocks, ceil_div(args.logits.size[0], grid.threads / layout.team));
  if (block_bytes() <= kSharedBytes) {
    grid.shared_bytes = block_bytes();
  } else {
    grid.blocks = lesser(grid.blocks, greater<Index>(1, kWorkspaceBytes / block_bytes()));
    layout.workspace = context.allocate<Real>(grid.blocks * block_bytes() / sizeof(Real));
  }
  if (kJob == Job::kLoss && args.reduce && grid.blocks > 1) layout.parts = context.allocate<double>(grid.blocks);

  launch(context, grid, tree_kernel<Real, kJob>, args, layout);
  if (layout.parts) {
    launch(context, warp_each(1), sum_rows_kernel<Real>, layout.parts, grid.blocks, 1, nullptr, true, args.factor,
           args.loss.data);
  }
}

}  // namespace

template <class Real>
void tree_log_softmax(const TreeArgs<Real>& args, const Context& context) {
  run<Job::kLogSoftmax>(args, context);
}

template <class Real>
void tree_log_softmax_backward(const TreeArgs<Real>& args, const Context& context) {
  run<Job::kBackward>(args, context);
}

template <class Real>
void tree_loss(const TreeArgs<Real>& args, const Context& context) {
  run<Job::kLoss>(args, context);
}

DCTN_INSTANTIATE(tree_log_softmax, TreeArgs);
DCTN_INSTANTIATE(tree_log_softmax_backward, TreeArgs);
DCTN_INSTANTIATE(tree_loss, TreeArgs);

}  // namespace dctn
