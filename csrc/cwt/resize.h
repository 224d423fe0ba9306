// Computes the tables of a Pool. Positions follow torch's bilinear resize with align_corners=False.
#pragma once

#include <vector>

#include "pool.h"

namespace dctn {

class Resize {
 public:
  Resize(Index positions, Index pixels, bool antialias, Index stride)
      : positions_(positions),
        pixels_(pixels),
        stride_(stride),
        side_(stride > 1 ? 3 : 0),
        scale_(double(positions) / pixels),
        half_(antialias ? greater(scale_, 1.0) : 1.0) {}

  // The values that some pixel may weigh: they run a little past both ends, where a row is as smooth as anywhere.
  Span values() const { return values_of({0, positions_}); }

  // All but the offsets of the tables.
  Pool pool() const {
    const Index most = Index(2 * half_ / stride_) + 2 + 2 * side_;
    const bool wide = most > kMostStored;
    return {.pixels = pixels_,
            .stride = stride_,
            .wide = wide,
            .stored = wide ? 3 * kCornerWeights : most,
            .pixels_per_value = stride_ / scale_,
            .origin = 0.5 / scale_ - 0.5,
            .reach = (half_ + (side_ + 1e-3) * stride_) / scale_};
  }

  template <class Real>
  void fill(Pixel<Real>* pixels, Real* table) const {
    const Pool layout = pool();
    const std::vector<double> spread = interpolation();
    for (Index i = 0; i < pixels_; ++i, table += layout.stored) {
      const double centre = (i + 0.5) * scale_ - 0.5;
      const Span under =
          Span{Index(std::floor(centre - half_)) + 1, Index(std::ceil(centre + half_))}.within({0, positions_});
      // The triangle's sum over `under`: two arithmetic series.
      const Index turn = lesser(greater(Index(std::ceil(centre)), under.begin), under.end);
      const double total = under.size() - ((turn - under.begin) * (centre - (under.begin + turn - 1) / 2.0) +
                                           (under.end - turn) * ((turn + under.end - 1) / 2.0 - centre)) /
                                              half_;
      const auto weight = [&](Index n) {
        const Index reach = spread.size() / 2, first = n * stride_ - reach;
        const Span near = under.within({first, first + Index(spread.size())});
        double sum = 0;
        for (Index t = near.begin; t < near.end; ++t) sum += (half_ - std::fabs(t - centre)) * spread[t - first];
        return Real(sum / (half_ * total));
      };

      const Span values = values_of(under);
      const double peak = centre / stride_ - values.begin;
      pixels[i] = {values,
                   {0, Index(peak) - kCornerWeights / 2 + 1, values.size() - kCornerWeights},
                   Real(peak),
                   Real(stride_ / total),
                   Real(stride_ / total * stride_ / half_)};
      for (Index k = 0; k < layout.stored; ++k) {
        table[k] =
            weight(values.begin + (layout.wide ? pixels[i].corners[k / kCornerWeights] + k % kCornerWeights : k));
      }
    }
  }

 private:
  static constexpr Index kMostStored = 256;

  Span values_of(Span positions) const {
    if (stride_ == 1) return positions;
    return {positions.begin / stride_ - side_ + 1, (positions.end - 1) / stride_ + side_ + 1};
  }

  // What one value contributes to the positions around it, under six-point Lagrange interpolation.
  std::vector<double> interpolation() const {
    std::vector<double> spread;
    for (Index t = -side_ * stride_; t <= side_ * stride_; ++t) {
      const Index below = floor_div(t, stride_);
      double product = 1;
      for (Index node = below - side_ + 1; node <= below + side_; ++node) {
        if (node != 0) product *= (node - double(t) / stride_) / node;
      }
      spread.push_back(product);
    }
    return spread;
  }

  Index positions_, pixels_, stride_;
  Index side_;  // values on each side of a position that interpolate it
  double scale_, half_;
};

}  // namespace dctn
