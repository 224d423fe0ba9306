// conv_sgap by the lag method on the CPU. loops_cpu.h says how the work is divided.
// Whatever does not run along time is done in double precision, with one kernel in each lane.
#include "loops_cpu.h"

namespace dctn {
namespace {

// Each lane sums 64 products or so in the input's precision before they are added up in double.
constexpr Index kTile = 1088 * kVectorBytes / 64 / kTileGrain * kTileGrain;

using Doubles = Vec<double>;

template <class Real>
class LagMethod {
 public:
  explicit LagMethod(const SgapArgs<Real>& args)
      : args_(args),
        pitch_(round_up(args.kernels(), kLanes<double>)),
        weights_(args.channels() * args.taps() * pitch_),
        kernel_lags_(args.lag_count() * pitch_),
        lag_norms_(pitch_) {
    const Index taps = args.taps(), channels = args.channels();
    for (Index c = 0; c < args.kernels(); ++c) {
      for (Index k = 0; k < channels * taps; ++k) weights_[k * pitch_ + c] = args.weight(c, k / taps, k % taps);
    }
    // SgapArgs::kernel_lag, for a vector of kernels.
    for (Index index = 0; index < args.lag_count(); ++index) {
      const Index d = index % taps, j = index / taps % channels, i = index / taps / channels;
      for (Index c = 0; c < pitch_; c += kLanes<double>) {
        Doubles sum{};
        for (Index k = 0; k + d < taps; ++k) sum += weight(c, i, k) * weight(c, j, k + d);
        if (d > 0) sum *= 2;
        store(&kernel_lags_[index * pitch_ + c], sum);
        store(&lag_norms_[c], load(&lag_norms_[c]) + (sum < 0 ? -sum : sum));
      }
    }
  }

  void forward() const {
    const Index extent = args_.length() + 3, tiles = ceil_div(extent, kTile);
    over_signals(args_.batch(), tiles, double(extent) * args_.lag_count(), [&](Index n, Index threads) {
      sum_lags<Real>(n, extent, threads);
      if (finish(n) || sizeof(Real) == sizeof(double)) return;
      sum_lags<double>(n, extent, threads);
      finish(n);
    });
  }

  void weight_gradient() const {
    // Per lane: the signals' lags weighted by the gradient, then the edges' share by tap.
    const Index lags = args_.lag_count(), taps = args_.taps(), size = args_.channels() * taps;
    std::vector<double> totals((lags + size) * pitch_);
    const Index threads = threads_for(4.0 * args_.batch() * pitch_ * (lags + args_.edges() * size), args_.batch());
    sum_in_parallel(args_.batch(), threads, totals.data(), totals.size(), [&](Span signals, double* sums) {
      const auto add = [&](Index row, Index c, Doubles v) {
        store(sums + row * pitch_ + c, load(sums + row * pitch_ + c) + v);
      };
      for (Index n = signals.begin; n < signals.end; ++n) {
        for (Index c = 0; c < pitch_; c += kLanes<double>) {
          const Doubles grad = gradient(n, c);
          for (Index index = 0; index < lags; ++index) add(index, c, grad * args_.lags(n, index));
          for (Index edge = 0; edge < args_.edges(); ++edge) {
            const Doubles z = grad * edge_output(n, c, edge);
            args_.over_edge(
                edge, [&](Index i, Index k, Index t) { add(lags + i * taps + k, c, z * double(args_.x(n, i, t))); });
          }
        }
      }
    });
    std::vector<double> weighted(lags);
    for (Index c = 0; c < args_.kernels(); ++c) {
      for (Index index = 0; index < lags; ++index) weighted[index] = totals[index * pitch_ + c];
      for (Index k = 0; k < size; ++k) {
        const double whole = args_.lags_times_kernel(weighted.data(), c, k / taps, k % taps);
        args_.grad_weight(c, k / taps, k % taps) = Real(whole - totals[(lags + k) * pitch_ + c]);
      }
    }
  }

  // One filter of the kernels' lags, weighted by the gradient, gives the gradient of the sum over all t.
  void input_gradient() const {
    const Index taps = args_.taps(), channels = args_.channels(),
                tile = round_up(greater<Index>(2048, 4 * taps), kTileGrain);
    const Index tiles = ceil_div(args_.length(), tile);
    prefer_huge_pages(args_.grad_x.data, args_.batch() * args_.grad_x.stride[0]);
    over_signals(args_.batch(), tiles, 4.0 * args_.length() * args_.lag_count(), [&](Index n, Index threads) {
      std::vector<double> weighted(args_.lag_count());
      for (Index c = 0; c < pitch_; c += kLanes<double>) {
        const Doubles grad = gradient(n, c);
        for (Index index = 0; index < args_.lag_count(); ++index)
          weighted[index] += dot(grad, load(&kernel_lags_[index * pitch_ + c]));
      }
      std::vector<Real> filter;
      filter.reserve(2 * args_.lag_count());
      for (Index pair = 0; pair < channels * channels; ++pair) {
        for (Index d = 1 - taps; d < taps; ++d) {
          filter.push_back(Real(weighted[args_.lag_index(pair / channels, pair % channels, d)] / (d == 0 ? 1 : 2)));
        }
      }
      in_parallel(tiles, threads, [&](Span piece, Index) {
        for (Index which = piece.begin; which < piece.end; ++which) {
          const Span times = tile_at(which, tile, args_.length());
          const Staged<Real> x(args_.x, n, {times.begin - (taps - 1), times.end + taps});
          convolve_into<Real>(args_.grad_x, n, times, {filter.data(), channels, channels, 2 * taps - 1}, x.data,
                              x.pitch);
        }
      });
      for (Index c = 0; c < pitch_; c += kLanes<double>) {
        const Doubles grad = gradient(n, c);
        for (Index edge = 0; edge < args_.edges(); ++edge) {
          const Doubles z = grad * edge_output(n, c, edge);
          args_.over_edge(edge,
                          [&](Index i, Index k, Index t) { args_.grad_x(n, i, t) -= Real(dot(z, weight(c, i, k))); });
        }
      }
    });
  }

 private:
  static double dot(Doubles a, Doubles b) {
    a *= b;
    return sum_each<1>(&a)[0];
  }

  Doubles weight(Index c, Index i, Index k) const { return load(&weights_[(i * args_.taps() + k) * pitch_ + c]); }

  // The derivative of the loss by the sum of z^2, doubled.
  Doubles gradient(Index n, Index c) const {
    double grad[kLanes<double>] = {};
    for (Index k = c; k < lesser<Index>(c + kLanes<double>, args_.kernels()); ++k) grad[k - c] = args_.y(n, k);
    return load(grad) * (2.0 / args_.outputs);
  }

  DCTN_HD Doubles edge_output(Index n, Index c, Index edge) const {
    Doubles z{};
    args_.over_edge(edge, [&](Index i, Index k, Index t) { z += weight(c, i, k) * double(args_.x(n, i, t)); });
    return z;
  }

  template <class T>
  void sum_lags(Index n, Index extent, Index threads) const {
    const Index taps = args_.taps(), channels = args_.channels();
    sum_in_parallel(ceil_div(extent, kTile), threads, &args_.lags(n), args_.lag_count(), [&](Span piece, double* sums) {
      for (Index which = piece.begin; which < piece.end; ++which) {
        const Span tile = tile_at(which, kTile, extent);
        const Staged<T> x(args_.x, n, {tile.begin - kLead, tile.end + taps});
        const bool last = tile.end >= args_.length();
        for (Index i = 0; i < channels; ++i) {
          const Real* next = &args_.x(lesser(n + last, args_.batch() - 1), i, last ? 0 : tile.end);
          for (Index j = 0; j < channels; ++j) {
            correlate(x.data + i * x.pitch + kLead, x.data + j * x.pitch + kLead, tile.size(), taps,
                      sums + args_.lag_index(i, j, 0), next, args_.x.stride[2] * sizeof(Real));
          }
        }
      }
    });
  }

  // Writes signal n's results, and says whether its lags were precise enough for them.
  bool finish(Index n) const {
    const double* lags = &args_.lags(n);
    const double strongest = args_.strongest(lags);
    bool precise = true;
    for (Index c = 0; c < pitch_; c += kLanes<double>) {
      Doubles energy{};
      for (Index index = 0; index < args_.lag_count(); ++index)
        energy += load(&kernel_lags_[index * pitch_ + c]) * lags[index];
      for (Index edge = 0; edge < args_.edges(); ++edge) {
        const Doubles z = edge_output(n, c, edge);
        energy -= z * z;
      }
      for (Index k = c; k < lesser<Index>(c + kLanes<double>, args_.kernels()); ++k) {
        args_.y(n, k) = args_.mean_square(energy[k - c]);
        precise &= keeps_precision(energy[k - c], lag_norms_[k], strongest);
      }
    }
    return precise;
  }

  const SgapArgs<Real>& args_;
  const Index pitch_;  // kernels, rounded up to whole vectors
  std::vector<double> weights_, kernel_lags_, lag_norms_;
};

}  // namespace

template <class Real>
void sgap_lags_forward(const SgapArgs<Real>& args, const Context&) {
  LagMethod<Real>(args).forward();
}

template <class Real>
void sgap_lags_backward(const SgapArgs<Real>& args, const Context&) {
  const LagMethod<Real> method(args);
  if (args.grad_weight.data) method.weight_gradient();
  if (args.grad_x.data) method.input_gradient();
}

DCTN_INSTANTIATE(sgap_lags_forward, SgapArgs);
DCTN_INSTANTIATE(sgap_lags_backward, SgapArgs);

}  // namespace dctn
