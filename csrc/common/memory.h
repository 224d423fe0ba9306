// CPU scratch memory, and the staging of strided, zero-padded signals in it.
#pragma once

#include <algorithm>
#include <memory>

#include "portable.h"

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace dctn {

// Uninitialised memory, aligned to a cache line, that grows on demand and then forgets what it held.
template <class T>
class Buffer {
 public:
  T* get(Index count) {
    if (count > capacity_ || !data_) {
      data_.reset(static_cast<T*>(::operator new(count * sizeof(T), kAlignment)));
      capacity_ = count;
    }
    return data_.get();
  }

  T* zeros(Index count) {
    std::fill_n(get(count), count, T(0));
    return data_.get();
  }

  // Room for `count` elements between two margins of at least `margin` zeros.
  T* between_zeros(Index count, Index margin) {
    margin = round_up(margin, 16);
    T* inside = get(count + 2 * margin) + margin;
    std::fill_n(inside - margin, margin, T(0));
    std::fill_n(inside + count, margin, T(0));
    return inside;
  }

 private:
  static constexpr std::align_val_t kAlignment{64};
  struct Free {
    void operator()(T* data) const { ::operator delete(data, kAlignment); }
  };
  std::unique_ptr<T, Free> data_;
  Index capacity_ = 0;
};

// to[t - wanted.begin] = signal[t] for every t in `wanted`.
template <class From, class To>
void stage(const Signal<From>& signal, Span wanted, To* __restrict to) {
  const Span inside = wanted.within(signal.span);
  if (inside.empty()) {
    std::fill_n(to, wanted.size(), To(0));
    return;
  }
  const From* __restrict from = signal.data + (inside.begin - signal.span.begin) * signal.stride;
  std::fill_n(to, inside.begin - wanted.begin, To(0));
  to += inside.begin - wanted.begin;
  if (signal.stride == 1) {
    std::copy_n(from, inside.size(), to);
  } else {
    for (Index i = 0; i < inside.size(); ++i) to[i] = from[i * signal.stride];
  }
  std::fill_n(to + inside.size(), wanted.end - inside.end, To(0));
}

// Faulting in a fresh result 4 kB at a time costs several times as much as computing it. A hint; failure is harmless.
template <class T>
void prefer_huge_pages([[maybe_unused]] T* data, [[maybe_unused]] Index count) {
#ifdef MADV_HUGEPAGE
  constexpr Index kHugePage = 1 << 21;
  const Index begin = round_up(Index(data), kHugePage), end = Index(data + count) / kHugePage * kHugePage;
  if (end > begin) madvise(reinterpret_cast<void*>(begin), end - begin, MADV_HUGEPAGE);
#endif
}

}  // namespace dctn
