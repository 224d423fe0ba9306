// conv_sgap by the direct method on a GPU. Forward, a warp takes one kernel and one segment of a signal. Backward, the
// gradient of z goes to the workspace a pass at a time; a warp then takes a chunk of one channel of the input's
// gradient, or 16 taps of the weight's over one segment. loops.cuh has the inner loops.
#include "loops.cuh"

namespace dctn {
namespace {

template <class Real>
__device__ void outputs_at(const SgapArgs<Real>& args, const WarpLoops<Real>& loops, Index n, Index c, Index t,
                           Real (&z)[kRun]) {
  loops.convolve(
      args.channels(), args.taps(), [&](Index i, Index k) { return args.weight(c, i, k); },
      [&](Index i) { return args.x.signal(n, i); }, t - args.left, z);
}

// parts[segment, n, c] = the sum of z^power.
template <class Real>
__global__ void __launch_bounds__(kBlock) powers_kernel(SgapArgs<Real> args, Segments segments, double* parts) {
  const WarpLoops<Real> loops;
  Index number = warp_number();
  const Index c = take_digit(number, args.kernels()), n = take_digit(number, args.batch());
  if (number >= segments.count) return;
  const Span times = segments[number];
  double total = 0;
  for (Index t = times.begin; t < times.end; t += kChunk) {
    Real z[kRun], sum = 0;
    outputs_at(args, loops, n, c, t, z);
    const int valid = int(lesser<Index>(times.end - t, kChunk)) - lane() * kRun;
#pragma unroll
    for (int v = 0; v < kRun; ++v) sum += v < valid ? squared(z[v], args.squarings) : Real(0);
    total += sum;
  }
  total = Team(kWarp).sum(total);
  if (lane() == 0) parts[warp_number()] = total;
}

// A pass owns some signals and a stretch of padded time, t: that is x[t - left], and z[t] for the weight's gradient.
template <class Real>
struct Pass {
  Span signals, owned;
  Span held;  // the z whose gradient is in the workspace: those owned, and those before that reach the owned x
  Real* grad_z;

  __device__ Real* row(const SgapArgs<Real>& args, Index n, Index c) const {
    return grad_z + ((n - signals.begin) * args.kernels() + c) * held.size();
  }
};

template <class Real>
__global__ void __launch_bounds__(kBlock) grad_z_kernel(SgapArgs<Real> args, Pass<Real> pass) {
  const WarpLoops<Real> loops;
  Index number = warp_number();
  const Index c = take_digit(number, args.kernels());
  const Index offset = take_digit(number, ceil_div(pass.held.size(), kChunk)) * kChunk, n = pass.signals.begin + number;
  if (n >= pass.signals.end) return;
  Real z[kRun];
  outputs_at(args, loops, n, c, pass.held.begin + offset, z);
  const Real factor = args.y(n, c) / Real(args.outputs);
#pragma unroll
  for (int v = 0; v < kRun; ++v) z[v] = squared_slope(z[v], args.squarings, factor);
  loops.write(z, pass.row(args, n, c), offset, {0, pass.held.size()});
}

template <class Real>
__global__ void __launch_bounds__(kBlock) grad_x_kernel(SgapArgs<Real> args, Pass<Real> pass) {
  const WarpLoops<Real> loops;
  Index number = warp_number();
  const Index i = take_digit(number, args.channels());
  const Index t = pass.owned.begin + take_digit(number, ceil_div(pass.owned.size(), kChunk)) * kChunk;
  const Index n = pass.signals.begin + number, last = args.taps() - 1;
  if (n >= pass.signals.end) return;
  Real sums[kRun];
  loops.convolve(
      args.kernels(), args.taps(), [&](Index c, Index k) { return args.weight(c, i, last - k); },
      [&](Index c) { return Signal<Real>{pass.row(args, n, c), pass.held, 1}; }, t - last, sums);
  loops.write(sums, &args.grad_x(n, i), t - args.left, pass.owned.shifted(-args.left).within({0, args.length()}));
}

// parts[signal, segment, c, i, k].
template <class Real>
__global__ void __launch_bounds__(kBlock)
    grad_weight_kernel(SgapArgs<Real> args, Pass<Real> pass, Segments segments, double* parts) {
  const WarpLoops<Real> loops;
  Index number = warp_number();
  const Index first_tap = take_digit(number, ceil_div(args.taps(), kRun)) * kRun;
  const Index i = take_digit(number, args.channels()), c = take_digit(number, args.kernels()), part = number;
  const Span times = segments[take_digit(number, segments.count)].shifted(pass.owned.begin).within(pass.held);
  const Index n = pass.signals.begin + number, k = first_tap + lane();
  if (n >= pass.signals.end) return;
  const double sum = loops.template correlate<Real>({pass.row(args, n, c), pass.held, 1},
                                                    delayed(args.x.signal(n, i), args.left - first_tap), times);
  if (lane() < kRun && k < args.taps())
    parts[part * args.weights() + (c * args.channels() + i) * args.taps() + k] = sum;
}

}  // namespace

template <class Real>
void sgap_direct_forward(const SgapArgs<Real>& args, const Context& context) {
  const Index results = args.batch() * args.kernels();
  const Segments segments(args.outputs, results);
  double* parts = context.allocate<double>(segments.count * results);
  launch(context, warp_each(segments.count * results), powers_kernel<Real>, args, segments, parts);
  launch(context, warp_each(results), sum_rows_kernel<Real>, parts, segments.count, results, nullptr, true,
         1.0 / args.outputs, args.y.data);
}

template <class Real>
void sgap_direct_backward(const SgapArgs<Real>& args, const Context& context) {
  const Index extent = greater(args.outputs, args.length() + args.left), budget = kWorkspaceBytes / sizeof(Real);
  const Index stretch = lesser(extent, greater(budget / args.kernels(), 4 * args.taps()));
  const Index per_signal = args.kernels() * (stretch + args.taps());
  const Index at_once = lesser(args.batch(), greater<Index>(1, budget / (per_signal + 2 * args.weights())));
  const Index warps_per_part = args.kernels() * args.channels() * ceil_div(args.taps(), kRun);
  const Segments segments(stretch, at_once * warps_per_part);
  Real* grad_z = context.allocate<Real>(at_once * per_signal);
  double* totals =
      context.allocate<double>(args.grad_weight.data ? (1 + at_once * segments.count) * args.weights() : 0);

  for (Index n = 0; n < args.batch(); n += at_once) {
    for (Index t = 0; t < extent; t += stretch) {
      const Span signals{n, lesser(n + at_once, args.batch())}, owned{t, lesser(t + stretch, extent)};
      const Span held{greater<Index>(0, t - args.taps() + 1), lesser(owned.end, args.outputs)};
      const Pass<Real> pass{signals, owned, held, grad_z};
      launch(context, warp_each(signals.size() * args.kernels() * ceil_div(pass.held.size(), kChunk)),
             grad_z_kernel<Real>, args, pass);
      if (args.grad_x.data) {
        launch(context, warp_each(signals.size() * args.channels() * ceil_div(owned.size(), kChunk)),
               grad_x_kernel<Real>, args, pass);
      }
      if (args.grad_weight.data) {
        double* parts = totals + args.weights();
        const Index count = signals.size() * segments.count;
        launch(context, warp_each(count * warps_per_part), grad_weight_kernel<Real>, args, pass, segments, parts);
        launch(context, warp_each(args.weights()), sum_rows_kernel<Real>, parts, count, args.weights(), totals,
               n == 0 && t == 0, 1.0, args.grad_weight.data);
      }
    }
  }
}

DCTN_INSTANTIATE(sgap_direct_forward, SgapArgs);
DCTN_INSTANTIATE(sgap_direct_backward, SgapArgs);

}  // namespace dctn
