// conv_sgap by the lag method on a GPU. A warp sums 16 lags of one pair of channels over one segment of a signal
// (loops.cuh has that loop); a warp for each signal then finishes it, and flags it if single precision was not enough.
// Both kernels run again in double, and leave at once where there is no flag. Backward, blocks take signals in turn.
#include "loops.cuh"

namespace dctn {
namespace {

// kernel_lags[c, index]
template <class Real>
__global__ void kernel_lags_kernel(SgapArgs<Real> args, double* kernel_lags) {
  Index c = thread_number();
  const Index index = take_digit(c, args.lag_count());
  if (c < args.kernels()) kernel_lags[thread_number()] = args.kernel_lag(c, index);
}

template <class Real>
double* make_kernel_lags(const SgapArgs<Real>& args, const Context& context) {
  const Index count = args.kernels() * args.lag_count();
  double* kernel_lags = context.allocate<double>(count);
  launch(context, thread_each(count), kernel_lags_kernel<Real>, args, kernel_lags);
  return kernel_lags;
}

template <class Real>
__device__ double edge_output(const SgapArgs<Real>& args, Index n, Index c, Index edge) {
  double z = 0;
  const Index origin = args.edge_origin(edge);
  const Span taps = Span{0, args.length()}.shifted(-origin).within({0, args.taps()});
  for (Index i = 0; i < args.channels(); ++i) {
    for (Index k = taps.begin; k < taps.end; ++k) z += double(args.weight(c, i, k)) * args.x(n, i, origin + k);
  }
  return z;
}

struct Forward {
  Segments segments;
  double* parts;  // (signal, segment, lag); the signals' lags themselves if there is one segment
  const double* kernel_lags;
  bool* flagged;
  bool again;  // only for the flagged signals
};

template <class Real, class Sum>
__global__ void __launch_bounds__(kBlock) sum_lags_kernel(SgapArgs<Real> args, Forward job) {
  const WarpLoops<Real> loops;
  Index n = warp_number();
  const Index first_lag = take_digit(n, ceil_div(args.taps(), kRun)) * kRun;
  const Index j = take_digit(n, args.channels()), i = take_digit(n, args.channels()), part = n;
  const Span times = job.segments[take_digit(n, job.segments.count)];
  if (n >= args.batch() || (job.again && !job.flagged[n])) return;
  const double sum =
      loops.template correlate<Sum>(args.x.signal(n, i), delayed(args.x.signal(n, j), -first_lag), times);
  const Index d = first_lag + lane();
  if (lane() < kRun && d < args.taps()) job.parts[part * args.lag_count() + args.lag_index(i, j, d)] = sum;
}

template <class Real>
__global__ void finish_kernel(SgapArgs<Real> args, Forward job) {
  const Index n = warp_number(), count = args.lag_count();
  if (n >= args.batch() || (job.again && !job.flagged[n])) return;
  double* lags = &args.lags(n);
  for (Index index = lane(); index < count && job.segments.count > 1; index += kWarp) {
    double sum = 0;
    for (Index s = 0; s < job.segments.count; ++s) sum += job.parts[(n * job.segments.count + s) * count + index];
    lags[index] = sum;
  }
  __syncwarp();

  const double strongest = args.strongest(lags);
  const Team team(count <= 32 ? 2 : kWarp);
  int imprecise = 0;
  for (Index c = lane() / team.width(); c < args.kernels(); c += kWarp / team.width()) {
    double energy = 0, lag_norm = 0;
    for (Index index = team.rank(); index < count; index += team.width()) {
      const double kernel_lag = job.kernel_lags[c * count + index];
      energy += kernel_lag * lags[index], lag_norm += std::fabs(kernel_lag);
    }
    for (Index edge = team.rank(); edge < args.edges(); edge += team.width()) {
      const double z = edge_output(args, n, c, edge);
      energy -= z * z;
    }
    energy = team.sum(energy), lag_norm = team.sum(lag_norm);
    if (team.rank() == 0) args.y(n, c) = args.mean_square(energy);
    imprecise += !keeps_precision(energy, lag_norm, strongest);
  }
  imprecise = Team(kWarp).sum(imprecise);
  if (lane() == 0 && !job.again) job.flagged[n] = imprecise > 0;
}

// The derivative of the loss by the sum of z^2, doubled.
template <class Real>
__device__ double gradient(const SgapArgs<Real>& args, Index n, Index c) {
  return args.y(n, c) * (2.0 / args.outputs);
}

// filters[n, i, j, d + taps - 1]: the kernels' lags, weighted by the gradient.
template <class Real>
__global__ void filters_kernel(SgapArgs<Real> args, const double* kernel_lags, Real* filters) {
  Index n = thread_number();
  const Index d = take_digit(n, 2 * args.taps() - 1) - (args.taps() - 1);
  const Index j = take_digit(n, args.channels()), i = take_digit(n, args.channels());
  if (n >= args.batch()) return;
  double sum = 0;
  for (Index c = 0; c < args.kernels(); ++c) {
    sum += gradient(args, n, c) * kernel_lags[c * args.lag_count() + args.lag_index(i, j, d)];
  }
  filters[thread_number()] = Real(d == 0 ? sum : sum / 2);
}

// The input's gradient of the sum over all t. A warp takes a chunk of one channel.
template <class Real>
__global__ void __launch_bounds__(kBlock) filter_kernel(SgapArgs<Real> args, const Real* filters) {
  const WarpLoops<Real> loops;
  Index n = warp_number();
  const Index t = take_digit(n, ceil_div(args.length(), kChunk)) * kChunk, i = take_digit(n, args.channels());
  if (n >= args.batch()) return;
  const Index taps = 2 * args.taps() - 1;
  const Real* filter = filters + (n * args.channels() + i) * args.channels() * taps;
  Real sums[kRun];
  loops.convolve(
      args.channels(), taps, [&](Index j, Index k) { return filter[j * taps + k]; },
      [&](Index j) { return args.x.signal(n, j); }, t - (args.taps() - 1), sums);
  loops.write(sums, &args.grad_x(n, i), t, {0, args.length()});
}

// Takes the edges off the input's gradient, and sums the weight's over each block's signals into parts[block].
template <class Real>
__global__ void edges_kernel(SgapArgs<Real> args, double* edge_memory, double* parts) {
  const Index edges = args.edges(), taps = args.taps();
  double* grad_z = edge_memory + blockIdx.x * args.kernels() * edges;
  for (Index n = blockIdx.x; n < args.batch(); n += gridDim.x) {
    for (Index e = threadIdx.x; e < args.kernels() * edges; e += blockDim.x) {
      grad_z[e] = gradient(args, n, e / edges) * edge_output(args, n, e / edges, e % edges);
    }
    __syncthreads();
    for (Index w = threadIdx.x; w < args.weights() && parts; w += blockDim.x) {
      Index c = w;
      const Index k = take_digit(c, taps), i = take_digit(c, args.channels());
      const Signal<Real> x = args.x.signal(n, i);
      double sum = gradient(args, n, c) * args.lags_times_kernel(&args.lags(n), c, i, k);
      for (Index edge = 0; edge < edges; ++edge) sum -= grad_z[c * edges + edge] * x[args.edge_origin(edge) + k];
      double& part = parts[blockIdx.x * args.weights() + w];
      part = n == blockIdx.x ? sum : part + sum;
    }
    // Edges meet only the first and the last `taps` samples, which the lag method keeps apart.
    for (Index e = threadIdx.x; e < args.channels() * 2 * taps && args.grad_x.data; e += blockDim.x) {
      const Index i = e / (2 * taps), near = e % (2 * taps), t = near < taps ? near : args.length() - 2 * taps + near;
      double sum = 0;
      for (Index edge = 0; edge < edges; ++edge) {
        const Index k = t - args.edge_origin(edge);
        if (k < 0 || k >= taps) continue;
        for (Index c = 0; c < args.kernels(); ++c) sum += grad_z[c * edges + edge] * args.weight(c, i, k);
      }
      args.grad_x(n, i, t) -= Real(sum);
    }
    __syncthreads();
  }
}

}  // namespace

template <class Real>
void sgap_lags_forward(const SgapArgs<Real>& args, const Context& context) {
  const Index warps = args.batch() * args.channels() * args.channels() * ceil_div(args.taps(), kRun);
  // A single warp adds a signal's segments up, so they should not be too many.
  const Segments segments(args.length(), greater<Index>(warps, 8));
  double* parts =
      segments.count == 1 ? args.lags.data : context.allocate<double>(args.batch() * segments.count * args.lag_count());
  Forward job{segments, parts, make_kernel_lags(args, context), context.allocate<bool>(args.batch()), false};
  launch(context, warp_each(warps * segments.count), sum_lags_kernel<Real, Real>, args, job);
  launch(context, warp_each(args.batch()), finish_kernel<Real>, args, job);
  if (sizeof(Real) == sizeof(double)) return;
  job.again = true;
  launch(context, warp_each(warps * segments.count), sum_lags_kernel<Real, double>, args, job);
  launch(context, warp_each(args.batch()), finish_kernel<Real>, args, job);
}

template <class Real>
void sgap_lags_backward(const SgapArgs<Real>& args, const Context& context) {
  if (args.grad_x.data) {
    const Index count = args.batch() * args.channels() * args.channels() * (2 * args.taps() - 1);
    Real* filters = context.allocate<Real>(count);
    launch(context, thread_each(count), filters_kernel<Real>, args, make_kernel_lags(args, context), filters);
    launch(context, warp_each(args.batch() * args.channels() * ceil_div(args.length(), kChunk)), filter_kernel<Real>,
           args, filters);
  }
  constexpr Index kMostBlocks = 2048;
  const Index per_block = args.kernels() * args.edges() + args.weights();
  const Index blocks = lesser(lesser(args.batch(), kMostBlocks), greater<Index>(1, kWorkspaceBytes / 8 / per_block));
  double* edge_memory = context.allocate<double>(blocks * per_block);
  double* parts = args.grad_weight.data ? edge_memory + blocks * args.kernels() * args.edges() : nullptr;
  launch(context, {blocks}, edges_kernel<Real>, args, edge_memory, parts);
  if (!parts) return;
  launch(context, warp_each(args.weights()), sum_rows_kernel<Real>, parts, blocks, args.weights(), nullptr, true, 1.0,
         args.grad_weight.data);
}

DCTN_INSTANTIATE(sgap_lags_forward, SgapArgs);
DCTN_INSTANTIATE(sgap_lags_backward, SgapArgs);

}  // namespace dctn
