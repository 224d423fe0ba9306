// conv_sgap by the direct method on the CPU. loops_cpu.h says how the work is divided. The weight is contiguous.
#include "loops_cpu.h"

namespace dctn {
namespace {

// Short enough that all channels stay in the first-level cache, long enough that its overlap with the next is small.
template <class Real>
Index tile_length(const SgapArgs<Real>& args) {
  return round_up(greater(lesser<Index>(1024, 4096 / args.channels()), 8 * args.taps()), kTileGrain);
}

template <class Real>
Filters<Real> filters_of(const SgapArgs<Real>& args) {
  return {args.weight.data, args.kernels(), args.channels(), args.taps()};
}

// sums[c] += the sum of kernel c's z^power over `tile`.
template <class Real>
void add_powers(const SgapArgs<Real>& args, Index n, Span tile, double* sums) {
  static thread_local Buffer<Real> buffer;
  Real* lanes = buffer.zeros(args.kernels() * kLanes<Real>);
  const Staged<Real> x(args.x, n, Span{tile.begin, tile.end + args.taps()}.shifted(-args.left));
  const Index valid = args.outputs - tile.begin;
  const int squarings = args.squarings;
  convolve(filters_of(args), x.data, x.pitch, tile.size(), [=]<int N>(Index c, Index t, Vec<Real>(&z)[N]) {
    if (t + N * kLanes<Real> > valid) {
      DCTN_UNROLL
      for (int v = 0; v < N; ++v) z[v] = first_lanes(z[v], valid - t - v * kLanes<Real>);
    }
    Vec<Real> sum{};
    DCTN_UNROLL
    for (int v = 0; v < N; ++v) sum += squared(z[v] * z[v], squarings - 1);
    store(lanes + c * kLanes<Real>, load(lanes + c * kLanes<Real>) + sum);
  });
  for (Index c = 0; c < args.kernels(); ++c) {
    Vec<Real> sum = load(lanes + c * kLanes<Real>);
    sums[c] += sum_each<1>(&sum)[0];
  }
}

// Both gradients of one tile. Tiles run over padded time: x[t - left] and z[t] belong to the tile that holds t.
template <class Real>
void tile_gradients(const SgapArgs<Real>& args, const Filters<Real>& reversed, Index n, Span tile,
                    double* grad_weight) {
  const Index taps = args.taps(), history = round_up(args.grad_x.data ? greater(taps - 1, kLead) : kLead, 16);
  const Span times{tile.begin - history, tile.begin - history + round_up(history + tile.size(), kTileGrain)};
  const Staged<Real> x(args.x, n, Span{times.begin, times.end + taps}.shifted(-args.left));

  static thread_local Buffer<Real> buffer;
  const Index pitch = times.size() + kOverrun;
  Real* grad_z = buffer.get(args.kernels() * pitch);
  const int squarings = args.squarings;
  const Real *grad = &args.y(n), share = Real(1) / args.outputs;
  const Index grad_stride = args.y.stride[1];
  convolve(filters_of(args), x.data, x.pitch, times.size(), [=]<int N>(Index c, Index t, const Vec<Real>(&z)[N]) {
    const Real factor = grad[c * grad_stride] * share;
    DCTN_UNROLL
    for (int v = 0; v < N; ++v)
      store(grad_z + c * pitch + t + v * kLanes<Real>, squared_slope(z[v], squarings, factor));
  });
  for (Index c = 0; c < args.kernels(); ++c) {
    Real* row = grad_z + c * pitch;
    std::fill_n(row, greater<Index>(0, -times.begin), Real(0));
    std::fill(row + std::clamp<Index>(args.outputs - times.begin, 0, pitch), row + pitch, Real(0));
    for (Index i = 0; i < args.channels() && args.grad_weight.data; ++i) {
      correlate(row + history, x.data + i * x.pitch + history, tile.size(), taps,
                grad_weight + (c * args.channels() + i) * taps);
    }
  }
  if (args.grad_x.data)
    convolve_into(args.grad_x, n, tile.shifted(-args.left), reversed, grad_z + history - (taps - 1), pitch);
}

}  // namespace

template <class Real>
void sgap_direct_forward(const SgapArgs<Real>& args, const Context&) {
  const Index tile = tile_length(args), tiles = ceil_div(args.outputs, tile);
  over_signals(args.batch(), tiles, double(args.outputs) * args.weights(), [&](Index n, Index threads) {
    static thread_local Buffer<double> buffer;
    double* totals = buffer.get(args.kernels());
    sum_in_parallel(tiles, threads, totals, args.kernels(), [&](Span piece, double* sums) {
      for (Index i = piece.begin; i < piece.end; ++i) add_powers(args, n, tile_at(i, tile, args.outputs), sums);
    });
    for (Index c = 0; c < args.kernels(); ++c) args.y(n, c) = Real(totals[c] / args.outputs);
  });
}

template <class Real>
void sgap_direct_backward(const SgapArgs<Real>& args, const Context&) {
  std::vector<Real> reversed;
  for (Index i = 0; i < args.channels(); ++i) {
    for (Index c = 0; c < args.kernels(); ++c) {
      for (Index k = args.taps() - 1; k >= 0; --k) reversed.push_back(args.weight(c, i, k));
    }
  }
  const Filters<Real> filters{reversed.data(), args.channels(), args.kernels(), args.taps()};
  if (args.grad_x.data) prefer_huge_pages(args.grad_x.data, args.batch() * args.grad_x.stride[0]);

  const Index extent = greater(args.outputs + 3, args.length() + args.left);
  const Index tile = tile_length(args), tiles = ceil_div(extent, tile), tasks = args.batch() * tiles;
  std::vector<double> totals(args.grad_weight.data ? args.weights() : 0);
  const Index threads = threads_for(2.0 * args.batch() * extent * args.weights(), tasks);
  sum_in_parallel(tasks, threads, totals.data(), totals.size(), [&](Span piece, double* sums) {
    for (Index task = piece.begin; task < piece.end; ++task) {
      tile_gradients(args, filters, task / tiles, tile_at(task % tiles, tile, extent), sums);
    }
  });
  std::copy(totals.begin(), totals.end(), args.grad_weight.data);
}

DCTN_INSTANTIATE(sgap_direct_forward, SgapArgs);
DCTN_INSTANTIATE(sgap_direct_backward, SgapArgs);

}  // namespace dctn
