// The two inner loops of conv_sgap on the CPU, and its division of work: a thread takes whole signals, or tiles of one
// when the batch is small. Tiles are staged in scratch memory, which deals with strides and padding.
#pragma once

#include "../common/memory.h"
#include "../common/simd.h"
#include "../common/threads.h"
#include "sgap.h"

namespace dctn {

// Tile lengths are multiples of this, so that no inner loop has a remainder.
constexpr Index kTileGrain = 64;
// correlate() reads this far before its first signal, and both loops read up to kOverrun past what they need.
constexpr Index kLead = 16, kOverrun = 16;

inline Span tile_at(Index which, Index tile, Index extent) {
  return {which * tile, lesser((which + 1) * tile, round_up(extent, kTileGrain))};
}

// Calls body(signal, threads) for every signal: side by side with one thread each, or in turn with all of them.
template <class Body>
void over_signals(Index batch, Index tiles, double work_per_signal, const Body& body) {
  const Index across = threads_for(batch * work_per_signal, batch), within = threads_for(work_per_signal, tiles);
  const bool in_turn = double(batch) / within < ceil_div(batch, across) * 0.9;
  in_parallel(batch, in_turn ? 1 : across, [&](Span signals, Index) {
    for (Index n = signals.begin; n < signals.end; ++n) body(n, in_turn ? within : 1);
  });
}

// Every channel of signal n over `times`, a row of `pitch` apart.
template <class T>
struct Staged {
  T* data;
  Index pitch;

  template <class Real>
  Staged(const View<Real>& x, Index n, Span times) : pitch(round_up(times.size() + kOverrun, 16)) {
    static thread_local Buffer<T> buffer;
    data = buffer.get(x.size[1] * pitch);
    for (Index i = 0; i < x.size[1]; ++i) stage(x.signal(n, i), {times.begin, times.begin + pitch}, data + i * pitch);
  }
};

// sums[d] += the sum of a[t] * b[t + d] over `count` values of t from -(d % 4), for d < lags. That stagger lets four
// shifts of a and a few of b serve all lags; consecutive tiles still meet exactly, and a signal's last tile must run
// three past its end. Meanwhile `next`, if given, is fetched into the cache.
template <class T>
__attribute__((noinline)) void correlate(const T* a, const T* b, Index count, Index lags, double* sums,
                                         const void* next = nullptr, Index next_step = 0) {
  in_blocks<kRegisters / 8>(ceil_div(lags, 4), [&]<int Quads>(Index first) __attribute__((always_inline)) {
    Vec<T> products[4 * Quads] = {};
    const char* ahead = static_cast<const char*>(next);
    for (Index t = 0; t < count; t += kLanes<T>, ahead += next_step * kLanes<T>) {
      __builtin_prefetch(ahead ? ahead : reinterpret_cast<const char*>(a));
      Vec<T> early[4];
      DCTN_UNROLL
      for (int i = 0; i < 4; ++i) early[i] = held(load(a + t - i));
      DCTN_UNROLL
      for (int q = 0; q < Quads; ++q) {
        const Vec<T> late = held(load(b + t + 4 * (first + q)));
        DCTN_UNROLL
        for (int i = 0; i < 4; ++i) products[4 * q + i] += early[i] * late;
      }
    }
    if (4 * (first + Quads) <= lags) return add_sums<4 * Quads>(products, sums + 4 * first);
    double last[4 * Quads] = {};
    add_sums<4 * Quads>(products, last);
    for (Index d = 4 * first; d < lags; ++d) sums[d] += last[d - 4 * first];
  });
}

// Filters (filters, channels, taps), contiguous.
template <class Real>
struct Filters {
  const Real* data;
  Index count, channels, taps;
};

// Calls emit(c, t, vector) with the sum over i, k of filters[c, i, k] * x[i * pitch + t + k], for t in 0..count.
template <class Real, class Emit>
__attribute__((noinline)) void convolve(const Filters<Real> filters, const Real* x, Index pitch, Index count,
                                        const Emit emit) {
  const Index size = filters.channels * filters.taps;
  in_blocks<5>(filters.count, [&]<int Block>(Index first) __attribute__((always_inline)) {
    constexpr int kVectors = kRegisters == 32 || Block <= 2 ? 4 : 2;
    for (Index t = 0; t < count; t += kVectors * kLanes<Real>) {
      Vec<Real> z[Block][kVectors] = {};
      const Real* tap = filters.data + first * size;
      for (Index i = 0; i < filters.channels; ++i) {
        for (const Real *at = x + i * pitch + t, *end = at + filters.taps; at < end; ++at, ++tap) {
          Vec<Real> values[kVectors];
          DCTN_UNROLL
          for (int v = 0; v < kVectors; ++v) values[v] = held(load(at + v * kLanes<Real>));
          DCTN_UNROLL
          for (int c = 0; c < Block; ++c) {
            DCTN_UNROLL
            for (int v = 0; v < kVectors; ++v) z[c][v] += tap[c * size] * values[v];
          }
        }
      }
      DCTN_UNROLL
      for (int c = 0; c < Block; ++c) emit(first + c, t, z[c]);
    }
  });
}

// grad_x[n, i, t] = the convolution, for the t in `times` that the signal has.
template <class Real>
void convolve_into(const View<Real>& grad_x, Index n, Span times, const Filters<Real>& filters, const Real* x,
                   Index pitch) {
  const Span wanted = Span{0, grad_x.size[2]}.shifted(-times.begin);
  convolve(filters, x, pitch, times.size(), [=]<int N>(Index i, Index t, const Vec<Real>(&z)[N]) {
    Real* to = &grad_x(n, i) + (times.begin + t);
    const Span inside = wanted.shifted(-t).within({0, N * kLanes<Real>});
    if (inside.size() == N * kLanes<Real>) {
      DCTN_UNROLL
      for (int v = 0; v < N; ++v) store(to + v * kLanes<Real>, z[v]);
    } else {
      Real values[N * kLanes<Real>];
      DCTN_UNROLL
      for (int v = 0; v < N; ++v) store(values + v * kLanes<Real>, z[v]);
      for (Index k = inside.begin; k < inside.end; ++k) to[k] = values[k];
    }
  });
}

}  // namespace dctn
