// The two inner loops of conv_sgap on a GPU. A warp takes 512 samples at a time, and each thread 16 in a row. They
// pass through shared memory, which makes the global reads contiguous, into a window of 31 registers that feeds 256
// multiply-adds: 16 lags, or 16 taps.
#pragma once

#include "../common/launch.cuh"
#include "sgap.h"

namespace dctn {

constexpr int kRun = 16, kChunk = kRun * kWarp, kWindow = 2 * kRun - 1;

template <class Real>
DCTN_HD Signal<Real> delayed(Signal<Real> signal, Index by) {
  return {signal.data, signal.span.shifted(by), signal.stride};
}

// Whole chunks of 0..extent, in enough segments to fill a large GPU with `jobs` warps for each.
struct Segments {
  Index count, length, extent;

  Segments(Index extent, Index jobs) : extent(extent) {
    constexpr Index kEnoughWarps = 8192;
    length = round_up(ceil_div(extent, ceil_div(kEnoughWarps, jobs)), kChunk);
    count = ceil_div(extent, length);
  }
  __device__ Span operator[](Index i) const { return {i * length, lesser((i + 1) * length, extent)}; }
};

// All threads of a warp make the same calls.
template <class Real>
class WarpLoops {
 public:
  __device__ WarpLoops() {
    // One spare place after each thread's run puts the runs on different banks.
    __shared__ Real stages[kWarps][(kWarp + 1) * (kRun + 1)];
    stage_ = stages[threadIdx.x / kWarp];
  }

  // Thread d < 16 gets the sum over `times` of a[t] * b[t + d]. `times` is whole chunks, or a is zero beyond it.
  template <class Sum>
  __device__ double correlate(const Signal<Real>& a, const Signal<Real>& b, Span times) const {
    // Each thread sums this many products in Sum's precision before they are added up in double.
    constexpr Index kProducts = 64;
    const bool same = a.data == b.data && a.span.begin == b.span.begin && a.span.end == b.span.end;
    double total = 0;
    for (Index first = times.begin; first < times.end; first += kProducts * kWarp) {
      Sum sums[kRun] = {};
      for (Index t = first; t < lesser(first + kProducts * kWarp, times.end); t += kChunk) {
        Sum early[kRun], late[kWindow];
        read(b, t, late);
        if (same) {
#pragma unroll
          for (int i = 0; i < kRun; ++i) early[i] = late[i];
        } else {
          read(a, t, early);
        }
#pragma unroll
        for (int i = 0; i < kRun; ++i) {
#pragma unroll
          for (int d = 0; d < kRun; ++d) sums[d] += early[i] * late[i + d];
        }
      }
#pragma unroll
      for (int d = 0; d < kRun; ++d) {
        const Sum sum = Team(kWarp).sum(sums[d]);
        if (lane() == d) total += sum;
      }
    }
    return total;
  }

  // z[v] = the sum over i, k of tap(i, k) * signal(i)[t + 16 * lane + v + k].
  template <class Tap, class Channel>
  __device__ void convolve(Index channels, Index taps, Tap tap, Channel signal, Index t, Real (&z)[kRun]) const {
#pragma unroll
    for (int v = 0; v < kRun; ++v) z[v] = 0;
    for (Index i = 0; i < channels; ++i) {
      for (Index first = 0; first < taps; first += kRun) {
        Real window[kWindow];
        read(signal(i), t + first, window);
        const int count = int(lesser<Index>(kRun, taps - first));
#pragma unroll
        for (int k = 0; k < kRun; ++k) {
          if (k >= count) break;
          const Real weight = tap(i, first + k);
#pragma unroll
          for (int v = 0; v < kRun; ++v) z[v] += weight * window[v + k];
        }
      }
    }
  }

  // to[t + 16 * lane + v] = z[v], where that index lies in `wanted`.
  __device__ void write(const Real (&z)[kRun], Real* to, Index t, Span wanted) const {
    __syncwarp();
#pragma unroll
    for (int v = 0; v < kRun; ++v) stage_[lane() * (kRun + 1) + v] = z[v];
    __syncwarp();
#pragma unroll
    for (int v = 0; v < kRun; ++v) {
      const int e = v * kWarp + lane();
      if (wanted.holds(t + e)) to[t + e] = stage_[e + e / kRun];
    }
  }

 private:
  // values[i] = signal[t + 16 * lane + i].
  template <class T, int N>
  __device__ __forceinline__ void read(const Signal<Real>& signal, Index t, T (&values)[N]) const {
    constexpr int kNeeded = kChunk + N - kRun;
    __syncwarp();
    if (signal.stride == 1 && signal.span.begin <= t && t + kNeeded <= signal.span.end) {
      const Real* from = signal.data + (t - signal.span.begin);
#pragma unroll
      for (int first = 0; first < kNeeded; first += kWarp) {
        const int e = first + lane();
        if (e < kNeeded) stage_[e + e / kRun] = from[e];
      }
    } else {
#pragma unroll 4
      for (int e = lane(); e < kNeeded; e += kWarp) stage_[e + e / kRun] = signal[t + e];
    }
    __syncwarp();
#pragma unroll
    for (int i = 0; i < N; ++i) values[i] = stage_[lane() * (kRun + 1) + i + i / kRun];
  }

  Real* stage_;
};

}  // namespace dctn
