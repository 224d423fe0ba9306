// What host and device code share: index arithmetic, tensor views and the context of a call.
#pragma once

#include <cmath>
#include <cstdint>
#include <functional>

#ifdef __CUDACC__
#define DCTN_HD __host__ __device__ __forceinline__
#else
#define DCTN_HD inline __attribute__((always_inline))
#endif

namespace dctn {

using Index = int64_t;

template <class T>
DCTN_HD constexpr T lesser(T a, T b) {
  return b < a ? b : a;
}

template <class T>
DCTN_HD constexpr T greater(T a, T b) {
  return a < b ? b : a;
}

// For quantities that only rounding or interpolation can make negative. NaN passes.
template <class T>
DCTN_HD constexpr T not_negative(T value) {
  return value < 0 ? T(0) : value;
}

// For any a and b > 0.
DCTN_HD constexpr Index floor_div(Index a, Index b) { return a / b - (a % b < 0); }
DCTN_HD constexpr Index ceil_div(Index a, Index b) { return floor_div(a + b - 1, b); }
DCTN_HD constexpr Index round_up(Index a, Index b) { return ceil_div(a, b) * b; }

// The indices begin <= i < end.
struct Span {
  Index begin, end;

  DCTN_HD Index size() const { return greater<Index>(end - begin, 0); }
  DCTN_HD bool empty() const { return end <= begin; }
  DCTN_HD bool holds(Index i) const { return begin <= i && i < end; }
  DCTN_HD Span within(Span other) const { return {greater(begin, other.begin), lesser(end, other.end)}; }
  DCTN_HD Span times(Index factor) const { return {begin * factor, end * factor}; }
  DCTN_HD Span shifted(Index by) const { return {begin + by, end + by}; }
  // One of `parts` nearly equal pieces.
  DCTN_HD Span part(Index which, Index parts) const {
    return {begin + size() * which / parts, begin + size() * (which + 1) / parts};
  }
};

// A sequence that is zero outside `span`; `data` is its element span.begin.
template <class T>
struct Signal {
  const T* data;
  Span span;
  Index stride;

  DCTN_HD T operator[](Index t) const { return span.holds(t) ? data[(t - span.begin) * stride] : T(0); }
};

// A tensor of up to three dimensions, strides in elements. An absent tensor has null data.
template <class T>
struct View {
  T* data;
  Index size[3], stride[3];

  DCTN_HD T& operator()(Index i, Index j = 0, Index k = 0) const {
    return data[i * stride[0] + j * stride[1] + k * stride[2]];
  }
  DCTN_HD Signal<T> signal(Index i) const { return {&(*this)(i), {0, size[1]}, stride[1]}; }
  DCTN_HD Signal<T> signal(Index i, Index j) const { return {&(*this)(i, j), {0, size[2]}, stride[2]}; }
};

struct Context {
  int device;
  void* stream;
  // Uninitialised memory from torch's allocator on the call's device, valid for the work that the call queues.
  std::function<void*(Index bytes)> allocate_bytes;

  template <class T>
  T* allocate(Index count) const {
    return static_cast<T*>(allocate_bytes(count * Index(sizeof(T))));
  }
};

// Both backends define the same entry points, for float and double; a library links one backend.
#define DCTN_INSTANTIATE(entry, Args)                      \
  template void entry(const Args<float>&, const Context&); \
  template void entry(const Args<double>&, const Context&)

}  // namespace dctn
