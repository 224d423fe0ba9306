// Batch norm, ReLU and pooling in one: the mathematics that both backends share, and the entry points.
//
// Channel c computes z = weight * x + bias, normalises it, and pools relu(gamma * normalised + beta) by the maximum of
// 2 x 2 pixels or by the mean of all. Either x has as many channels as the result and the weight is 1, or each of its
// channels is spread over kSpread: that is a 1 x 1 convolution, whose statistics follow from x's own. z is never
// stored.
//
// Each pass is a job over cells (a pixel, or 2 x 2 of them). A backend cuts the rows of cells into runs, and calls
// run() with lanes of neighbouring channels: a vector of them on the CPU, one for each thread on a GPU.
#pragma once

#include "../common/maps.h"

namespace dctn {

constexpr Index kSpread = 16;

template <class Real>
struct MomentsArgs {
  Maps<Real> x;
  View<Real> moments;  // (2, channels): the mean and the biased variance
};

template <class Real>
struct NormPoolArgs {
  Maps<Real> x;           // packed, unless it is spread
  View<Real> parameters;  // (3 or 4, channels), contiguous: bias, gamma, beta, and the weight if x is spread
  View<Real> statistics;  // contiguous: x's moments if `training`, else z's running mean and variance
  bool training, mean;
  Real eps;
  Maps<Real> y;                // the result, or its gradient; packed
  Maps<Real> grad_x;           // packed, and absent if not wanted or if x is spread
  View<Real> grad_parameters;  // contiguous

  DCTN_HD bool spread() const { return parameters.size[0] == 4; }
};

struct Cells {
  Index images, rows, columns, channels;
  bool packed;
  bool per_image = false;  // whether sums stay apart for each image
};

template <class Real>
struct OneLane {
  using Value = Real;
  static constexpr int kCount = 1;
  static DCTN_HD Real read(const Real* from) { return *from; }
  static DCTN_HD void write(Real* to, Real value) { *to = value; }
  static DCTN_HD Real root(Real value) { return std::sqrt(value); }
};

template <class Value>
struct TwoSums {
  Value first{}, second{};
};

// Sums are taken about each channel's first pixel, so that an offset costs the variance no digits.
template <class Real>
struct MomentsJob {
  MomentsArgs<Real> args;

  DCTN_HD Cells cells() const {
    return {args.x.batch(), args.x.height(), args.x.width(), args.x.channels, args.x.packed()};
  }
  template <class Lanes>
  DCTN_HD auto run(Index n, Index h, Span columns, Index c) const {
    TwoSums<typename Lanes::Value> sums;
    const auto origin = Lanes::read(args.x.at(0, 0, 0, c));
    for (Index w = columns.begin; w < columns.end; ++w) {
      const auto step = Lanes::read(args.x.at(n, h, w, c)) - origin;
      sums.first += step, sums.second += step * step;
    }
    return sums;
  }
  DCTN_HD void finish(Index, Index c, double sum, double squares) const {
    const double mean = sum / args.x.count(), variance = squares / args.x.count() - mean * mean;
    args.moments(0, c) = Real(*args.x.at(0, 0, 0, c) + mean);
    args.moments(1, c) = Real(variance < 0 ? 0 : variance);
  }
};

// Lanes of channels with batch norm folded: the input of ReLU is (x - centre) * scale + offset.
template <class Lanes, class Real>
struct Folded {
  using Value = typename Lanes::Value;

  // The pixel of a cell that the pool picks: the first of the largest, or a NaN, as in torch.
  struct Pick {
    Value y, centred, which;
  };

  const NormPoolArgs<Real>& args;
  const Index c;
  Value weight, gamma, inverse_deviation, centre{}, drift{}, scale, offset;

  DCTN_HD Folded(const NormPoolArgs<Real>& args, Index c) : args(args), c(c) {
    weight = args.spread() ? Lanes::read(&args.parameters(3, c)) : all(1);
    gamma = Lanes::read(&args.parameters(1, c));
    Value variance;
    if (args.training) {
      centre = of_input(&args.statistics(0), 1);
      variance = weight * weight * of_input(&args.statistics(1), 1);
    } else {
      drift = Lanes::read(&args.parameters(0, c)) - Lanes::read(&args.statistics(0, c));
      variance = Lanes::read(&args.statistics(1, c));
    }
    inverse_deviation = Real(1) / Lanes::root(variance + args.eps);
    scale = gamma * weight * inverse_deviation;
    offset = Lanes::read(&args.parameters(2, c)) + gamma * inverse_deviation * drift;
  }

  static DCTN_HD Value all(Real value) { return value - Value{}; }
  static DCTN_HD Value where_active(Value y, Value value) { return y <= 0 ? Value{} : value; }

  DCTN_HD Value of_input(const Real* first, Index stride) const {
    return args.spread() ? all(first[c / kSpread * stride]) : Lanes::read(first + c);
  }
  DCTN_HD Value centred(Index n, Index h, Index w) const {
    return of_input(args.x.at(n, h, w, 0), args.x.channel_stride) - centre;
  }

  template <int Side>
  DCTN_HD Pick pick(Index n, Index row, Index column) const {
    Pick best{};
    for (int i = 0; i < Side * Side; ++i) {
      const Value x = centred(n, Side * row + i / Side, Side * column + i % Side), y = x * scale + offset;
      if (i == 0) {
        best = {y, x, Value{}};
        continue;
      }
      best.centred = y > best.y ? x : best.centred;
      best.which = y > best.y ? all(i) : best.which;
      best.y = y > best.y ? y : best.y;
      best.y = y == y ? best.y : y;
    }
    return best;
  }

  // The loss's derivative by the input of ReLU at the picked pixel.
  template <int Side>
  DCTN_HD Value gradient(Index n, Index row, Index column, const Pick& picked) const {
    if (Side == 2) return where_active(picked.y, Lanes::read(args.y.at(n, row, column, c)));
    const Real share = Real(1) / Real(args.x.height() * args.x.width());
    return where_active(picked.y, Lanes::read(args.y.at(n, 0, 0, c)) * share);
  }
};

template <class Real>
struct MaxJob {
  NormPoolArgs<Real> args;

  DCTN_HD Cells cells() const { return {args.y.batch(), args.y.height(), args.y.width(), args.y.channels, true}; }
  template <class Lanes>
  DCTN_HD void run(Index n, Index row, Span columns, Index c) const {
    const Folded<Lanes, Real> norm(args, c);
    for (Index column = columns.begin; column < columns.end; ++column) {
      const auto y = norm.template pick<2>(n, row, column).y;
      Lanes::write(args.y.at(n, row, column, c), norm.where_active(y, y));
    }
  }
};

template <class Real>
struct MeanJob {
  NormPoolArgs<Real> args;

  DCTN_HD Cells cells() const { return {args.x.batch(), args.x.height(), args.x.width(), args.y.channels, true, true}; }
  template <class Lanes>
  DCTN_HD auto run(Index n, Index row, Span columns, Index c) const {
    const Folded<Lanes, Real> norm(args, c);
    TwoSums<typename Lanes::Value> sums;
    for (Index column = columns.begin; column < columns.end; ++column) {
      const auto y = norm.template pick<1>(n, row, column).y;
      sums.first += norm.where_active(y, y);
    }
    return sums;
  }
  DCTN_HD void finish(Index n, Index c, double sum, double) const {
    *args.y.at(n, 0, 0, c) = Real(sum / double(args.x.height() * args.x.width()));
  }
};

// Every gradient follows from two sums: of the gradient at ReLU's input, and of its product with the centred x.
template <class Real, int Side>
struct ParameterGradientJob {
  NormPoolArgs<Real> args;
  Real* feedback;  // (2, channels): what the batch's mean and variance take off x's gradient, if that is wanted

  DCTN_HD Cells cells() const {
    return {args.x.batch(), args.x.height() / Side, args.x.width() / Side, args.y.channels, true};
  }
  template <class Lanes>
  DCTN_HD auto run(Index n, Index row, Span columns, Index c) const {
    const Folded<Lanes, Real> norm(args, c);
    TwoSums<typename Lanes::Value> sums;
    for (Index column = columns.begin; column < columns.end; ++column) {
      const auto picked = norm.template pick<Side>(n, row, column);
      const auto grad = norm.template gradient<Side>(n, row, column, picked);
      sums.first += grad, sums.second += grad * picked.centred;
    }
    return sums;
  }
  DCTN_HD void finish(Index, Index c, double sum, double moment) const {
    const Folded<OneLane<Real>, Real> norm(args, c);
    const double r = norm.inverse_deviation, gain = norm.gamma * r, slope = norm.weight * r;
    // A batch's own statistics cancel the bias, and all of the weight but its ratio to eps.
    args.grad_parameters(0, c) = Real(args.training ? 0 : gain * sum);
    args.grad_parameters(1, c) = Real(slope * moment + r * norm.drift * sum);
    args.grad_parameters(2, c) = Real(sum);
    if (args.spread()) args.grad_parameters(3, c) = Real(gain * moment * (args.training ? args.eps * r * r : 1));
    if (!feedback) return;
    feedback[c] = Real(args.training ? sum / args.x.count() : 0);
    feedback[args.y.channels + c] = Real(args.training ? slope * slope * moment / args.x.count() : 0);
  }
};

// The last row and column of an odd size are in no pool, but do count in the statistics.
template <class Real, int Side>
struct InputGradientJob {
  NormPoolArgs<Real> args;
  const Real* feedback;

  DCTN_HD Cells cells() const {
    return {args.x.batch(), ceil_div(args.x.height(), Side), ceil_div(args.x.width(), Side), args.y.channels, true};
  }
  template <class Lanes>
  DCTN_HD void run(Index n, Index row, Span columns, Index c) const {
    using Value = typename Lanes::Value;
    const Folded<Lanes, Real> norm(args, c);
    const Value of_mean = Lanes::read(feedback + c), of_variance = Lanes::read(feedback + args.y.channels + c);
    for (Index column = columns.begin; column < columns.end; ++column) {
      Value grad{}, which{};
      if (Side * (row + 1) <= args.x.height() && Side * (column + 1) <= args.x.width()) {
        const auto picked = norm.template pick<Side>(n, row, column);
        grad = norm.template gradient<Side>(n, row, column, picked), which = picked.which;
      }
      for (int i = 0; i < Side * Side; ++i) {
        const Index h = Side * row + i / Side, w = Side * column + i % Side;
        if (h >= args.x.height() || w >= args.x.width()) continue;
        const Value direct = which == Real(i) ? grad : Value{};
        Lanes::write(args.grad_x.at(n, h, w, c), norm.scale * (direct - of_mean - norm.centred(n, h, w) * of_variance));
      }
    }
  }
};

// Backend::map(job) calls run() over all cells. Backend::sum(job) also adds up its results, and calls finish().
template <class Backend, class Real>
void norm_pool_with(const Backend& backend, const NormPoolArgs<Real>& args, const Context& context) {
  if (!args.grad_parameters.data) return args.mean ? backend.sum(MeanJob<Real>{args}) : backend.map(MaxJob<Real>{args});
  Real* feedback = args.grad_x.pixels.data ? context.allocate<Real>(2 * args.y.channels) : nullptr;
  if (args.mean) {
    backend.sum(ParameterGradientJob<Real, 1>{args, feedback});
    if (feedback) backend.map(InputGradientJob<Real, 1>{args, feedback});
  } else {
    backend.sum(ParameterGradientJob<Real, 2>{args, feedback});
    if (feedback) backend.map(InputGradientJob<Real, 2>{args, feedback});
  }
}

template <class Real>
void channel_moments(const MomentsArgs<Real>&, const Context&);
// Backward if there is a grad_parameters.
template <class Real>
void norm_pool(const NormPoolArgs<Real>&, const Context&);

}  // namespace dctn
