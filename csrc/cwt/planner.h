// Builds plans, on the host, in double precision.
#pragma once

#include <optional>
#include <vector>

#include "plan.h"

namespace dctn {

// Row[b] = sum over t of x[t] * h(t - b + shift), with h(m) = gain * N(m; 0, sigma^2) * exp(-i omega m).
struct Morlet {
  double sigma, omega, gain, shift;
};

struct Image {
  Index height, width;
  bool antialias;
  bool coarse;  // magnitudes may be taken at a stride
};

struct Request {
  std::vector<Morlet> bank;
  bool integrated;  // h is averaged over one sample around m
  bool real;        // only the real part is wanted
  Index length;     // of the signal, which is zero elsewhere
  Span outputs;
  std::optional<Image> image;
};

// Writes the plan into one allocation of host memory.
template <class Real>
void make_plan(const Request& request, const std::function<void*(Index bytes)>& allocate);

}  // namespace dctn
