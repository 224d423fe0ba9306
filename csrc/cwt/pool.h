// One axis of a bilinear resize, as weights on values taken every `stride` positions.
//
// A pixel is a triangle over the positions. With a stride above 1 the positions between two values are interpolated,
// and that is folded into the weights. It changes them only near the triangle's three corners, so a wide pixel stores
// just those and memory does not grow with the signal.
#pragma once

#include "../common/portable.h"

namespace dctn {

using Offset = Index;  // in bytes, from the start of the plan

constexpr int kCornerWeights = 8;

struct Pool {
  Index pixels, stride;
  bool wide;
  Index stored;  // weights in the table for each pixel
  double pixels_per_value, origin,
      reach;  // value n touches no pixel further than `reach` from origin + n * pixels_per_value
  Offset pixel_table, weight_table;

  // All pixels that weigh any of `values`, and perhaps a few more.
  DCTN_HD Span candidates(Span values) const {
    const Span near{Index(origin + values.begin * pixels_per_value - reach),
                    Index(origin + (values.end - 1) * pixels_per_value + reach + 1)};
    return near.within({0, pixels});
  }
};

template <class Real>
struct Pixel {
  Span values;
  // Wide pixels only, counted from values.begin: where each corner's stored weights start, and the triangle.
  Index corners[3];
  Real peak, height, slope;

  DCTN_HD Real triangle(Real k) const { return height - slope * std::fabs(k - peak); }
};

template <class Real>
struct Weights {
  const Pool& pool;
  const Pixel<Real>* pixels;
  const Real* table;

  // The weight of value n, which lies in pixels[i].values.
  DCTN_HD Real operator()(Index i, Index n) const {
    const Pixel<Real>& pixel = pixels[i];
    const Real* stored = table + i * pool.stored;
    const Index k = n - pixel.values.begin;
    if (!pool.wide) return stored[k];
    for (int corner = 0; corner < 3; ++corner) {
      const Index near = k - pixel.corners[corner];
      if (0 <= near && near < kCornerWeights) return stored[corner * kCornerWeights + near];
    }
    return pixel.triangle(Real(k));
  }

  // Calls visit(pixel, weight) for each pixel that weighs value n.
  template <class Visit>
  DCTN_HD void for_pixels_of(Index n, Visit visit) const {
    const Span near = pool.candidates({n, n + 1});
    for (Index i = near.begin; i < near.end; ++i) {
      if (pixels[i].values.holds(n)) visit(i, (*this)(i, n));
    }
  }
};

}  // namespace dctn
