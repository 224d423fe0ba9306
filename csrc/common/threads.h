// Work shared among torch's CPU threads. Every division is static, so results depend on the thread count alone.
#pragma once

#include <torch/csrc/stable/c/shim.h>

#include <exception>
#include <mutex>
#include <stdexcept>
#include <vector>

#include "portable.h"

namespace dctn {

// The threads worth waking for `work` multiply-adds that come in at most `pieces` pieces.
inline Index threads_for(double work, Index pieces) {
  constexpr double kWorthAThread = 2e5;
  uint32_t available = 1;
  torch_get_num_threads(&available);
  return greater<Index>(1, lesser(pieces, Index(lesser<double>(available, work / kWorthAThread))));
}

// Calls body(piece, thread) once on each of `threads` threads, with that thread's piece of 0..count.
template <class Body>
void in_parallel(Index count, Index threads, const Body& body) {
  if (threads == 1) return body(Span{0, count}, 0);
  // An exception cannot cross torch's C interface; it is carried round it.
  std::exception_ptr failure;
  std::mutex guard;
  auto run = [&](Index begin, Index end) {
    try {
      for (Index thread = begin; thread < end; ++thread) body(Span{0, count}.part(thread, threads), thread);
    } catch (...) {
      const std::lock_guard lock(guard);
      failure = std::current_exception();
    }
  };
  const auto call = [](int64_t begin, int64_t end, void* f) { (*static_cast<decltype(run)*>(f))(begin, end); };
  if (torch_parallel_for(0, threads, 1, call, &run) != AOTI_TORCH_SUCCESS) {
    throw std::runtime_error("torch's thread pool failed");
  }
  if (failure) std::rethrow_exception(failure);
}

// totals[0..width) = the sum of what body(piece, sums) adds to its zeroed `sums`, over the pieces of 0..count.
template <class Body>
void sum_in_parallel(Index count, Index threads, double* totals, Index width, const Body& body) {
  std::fill_n(totals, width, 0.0);
  if (threads == 1) return body(Span{0, count}, totals);
  std::vector<std::vector<double>> sums(threads);
  in_parallel(count, threads, [&](Span piece, Index thread) {
    sums[thread].resize(width + 8);  // the slack keeps neighbours off each other's cache line
    body(piece, sums[thread].data());
  });
  for (const auto& part : sums) {
    for (Index i = 0; i < width; ++i) totals[i] += part[i];
  }
}

}  // namespace dctn
