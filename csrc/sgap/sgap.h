// Linear convolution + square-GAP: the mathematics that both backends share, and the entry points.
//
// Kernel c gives z[t] = sum over i, k of weight[c, i, k] * x[i, t + k - left], and the result is the mean of z^power
// over t in 0..outputs. The direct method computes just that. With one squaring there is the lag method: over all t,
// the sum of z^2 is the dot product of the kernel's lags with the signal's, where
//   lag[i, j, d] = sum over t of x[i, t] * x[j, t + d], for d < taps,
// and the few z outside 0..outputs, the edges, are computed directly and taken off.
#pragma once

#include "../common/portable.h"

namespace dctn {

template <class Real>
struct SgapArgs {
  View<Real> x;       // (batch, channels, time)
  View<Real> weight;  // (kernels, channels, taps)
  Index left, outputs;
  int squarings;
  View<double> lags;  // (batch, channels * channels * taps), contiguous; written forward, read backward. Absent: direct
  View<Real> y;       // (batch, kernels): the result, or its gradient
  View<Real> grad_x, grad_weight;  // contiguous, and absent if not wanted

  DCTN_HD Index batch() const { return x.size[0]; }
  DCTN_HD Index channels() const { return x.size[1]; }
  DCTN_HD Index length() const { return x.size[2]; }
  DCTN_HD Index kernels() const { return weight.size[0]; }
  DCTN_HD Index taps() const { return weight.size[2]; }
  DCTN_HD Index weights() const { return kernels() * channels() * taps(); }
  DCTN_HD Index lag_count() const { return channels() * channels() * taps(); }

  // For -taps < d < taps: a negative lag is the positive one with the channels swapped.
  DCTN_HD Index lag_index(Index i, Index j, Index d) const {
    return d >= 0 ? (i * channels() + j) * taps() + d : (j * channels() + i) * taps() - d;
  }

  // Kernel c's lag at `index`, doubled where it also stands for its negative twin.
  DCTN_HD double kernel_lag(Index c, Index index) const {
    const Index d = index % taps(), j = index / taps() % channels(), i = index / taps() / channels();
    double sum = 0;
    for (Index k = 0; k + d < taps(); ++k) sum += double(weight(c, i, k)) * weight(c, j, k + d);
    return d > 0 ? 2 * sum : sum;
  }

  DCTN_HD Index edges_before() const { return greater<Index>(0, taps() - 1 - left); }
  DCTN_HD Index edges() const { return edges_before() + greater<Index>(0, length() + left - outputs); }
  // The time of x that tap 0 meets at an edge.
  DCTN_HD Index edge_origin(Index edge) const {
    return edge - edges_before() + (edge < edges_before() ? 0 : outputs) - left;
  }

  // The derivative of the dot product of lags by weight[c, i, k], halved.
  DCTN_HD double lags_times_kernel(const double* signal_lags, Index c, Index i, Index k) const {
    double sum = 0;
    for (Index j = 0; j < channels(); ++j) {
      for (Index other = 0; other < taps(); ++other)
        sum += weight(c, j, other) * signal_lags[lag_index(i, j, other - k)];
    }
    return sum;
  }

  // The energy of the strongest channel, which sets the size of the rounding errors in the lags.
  DCTN_HD double strongest(const double* signal_lags) const {
    double energy = 0;
    for (Index i = 0; i < channels(); ++i) energy = greater(energy, signal_lags[lag_index(i, i, 0)]);
    return energy;
  }

  DCTN_HD Real mean_square(double energy) const { return Real(not_negative(energy) * (1.0 / outputs)); }
};

// A lag summed in single precision is off by at most about 1e-6 of the strongest, when all its roundings go one way,
// and a kernel that rejects most of the signal magnifies that. `lag_norm` is the sum of the sizes of the kernel's lags.
// A signal that fails this, or whose products leave the range of single precision, is redone in double.
DCTN_HD bool keeps_precision(double energy, double lag_norm, double strongest) {
  constexpr double kMostMagnified = 80;
  return lag_norm * strongest <= kMostMagnified * energy && 1e-25 < strongest && strongest < 1e37;
}

template <class Value>
DCTN_HD Value squared(Value z, int squarings) {
  for (int s = 0; s < squarings; ++s) z *= z;
  return z;
}

// factor * the derivative of squared(z, squarings).
template <class Value, class Real>
DCTN_HD Value squared_slope(Value z, int squarings, Real factor) {
  Value slope = z * (factor * Real(1 << squarings));
  for (int s = 1; s < squarings; ++s) slope *= z *= z;
  return slope;
}

template <class Real>
void sgap_lags_forward(const SgapArgs<Real>&, const Context&);
template <class Real>
void sgap_lags_backward(const SgapArgs<Real>&, const Context&);
template <class Real>
void sgap_direct_forward(const SgapArgs<Real>&, const Context&);
template <class Real>
void sgap_direct_backward(const SgapArgs<Real>&, const Context&);

}  // namespace dctn
