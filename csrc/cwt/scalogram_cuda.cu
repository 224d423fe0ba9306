// The scalogram on a GPU. A pass's magnitudes go to the workspace and are pooled along time into `columns`, which is
// (signal, scale, image column): a team for each. A thread for each pixel then pools those along the scales.
// filters.cuh says how the filter kernels divide their work.
#include "filters.cuh"

namespace dctn {
namespace {

template <class Real>
struct Columns {
  Real* data;
  Index first_signal, scales, width;

  __device__ Real* row(Index n, Index scale) const { return data + ((n - first_signal) * scales + scale) * width; }
};

template <class Real>
__device__ Real magnitude(Complex<Real> value) {
  return std::sqrt(value.re * value.re + value.im * value.im);
}

template <class Real>
struct ToMagnitudes {
  __device__ auto row(const Pass<Real>& pass, Index n, const Group& group, Index r) const {
    Real* to = pass.template row_data<Real>(n, group, r);
    const Index first = pass.outputs(group).begin;
    return [=](Index t, Complex<Real> value) { to[t - first] = magnitude(value); };
  }
};

// Turns each coefficient into the gradient with respect to it.
template <class Real>
struct ToGradients {
  Columns<Real> columns;

  __device__ auto row(const Pass<Real>& pass, Index n, const Group& group, Index r) const {
    Complex<Real>* to = pass.template row_data<Complex<Real>>(n, group, r);
    const Index first = pass.outputs(group).begin;
    const Real* pooled = columns.row(n, pass.plan->row(r).scale);
    const Weights<Real> weights = pass.plan->template weights<Real>(group.time);
    return [=](Index t, Complex<Real> value) {
      Real spread = 0;
      weights.for_pixels_of(t, [&](Index i, Real weight) { spread += weight * pooled[i]; });
      const Real size = magnitude(value), factor = size == 0 ? Real(0) : spread / size;
      to[t - first] = {value.re * factor, value.im * factor};
    };
  }
};

template <class Real>
struct FromGradients : FromRows {
  __device__ Signal<Real> signal(const Pass<Real>& pass, Index n, const Group& group, Index r) const {
    return {&pass.template row_data<Complex<Real>>(n, group, r)->re, pass.outputs(group).times(2), 1};
  }
};

constexpr int kColumnsPerBlock = 64;

template <class Real>
__global__ void pool_time_kernel(Pass<Real> pass, Span candidates, int per_block, Columns<Real> columns) {
  unsigned block = blockIdx.x;
  const Index first = candidates.begin + Index(take_digit(block, ceil_div(candidates.size(), per_block))) * per_block;
  const Index r = pass.rows.begin + take_digit(block, pass.rows.size()), n = pass.signals.begin + block;
  const Group& group = pass.plan->group(pass.plan->row(r).group);
  const Span outputs = pass.outputs(group);
  const Real* magnitudes = pass.template row_data<Real>(n, group, r);
  const Weights<Real> weights = pass.plan->template weights<Real>(group.time);
  Real* pooled = columns.row(n, pass.plan->row(r).scale);
  const Team team(group.time.wide ? kWarp : team_for(group.time.stored / 6));
  const Index end = lesser(first + per_block, candidates.end);
  for (Index i = first + threadIdx.x / team.width(); i < end; i += kBlock / team.width()) {
    const Span values = weights.pixels[i].values.within(outputs);
    Real sum = 0;
    for (Index t = values.begin + team.rank(); t < values.end; t += team.width()) {
      sum += weights(i, t) * magnitudes[t - outputs.begin];
    }
    sum = team.sum(sum);
    if (team.rank() == 0) pooled[i] += sum;
  }
}

template <class Real>
void pool_time(const Context& context, const Plan& plan, const Pass<Real>& pass, const Columns<Real>& columns) {
  const Group& group = plan.group(pass.groups.begin);
  const Span candidates = pass.groups.size() == 1 ? group.time.candidates(pass.outputs(group)) : Span{0, columns.width};
  const int per_block = group.time.wide ? kWarps : kColumnsPerBlock;
  launch(context, {pass.signals.size() * pass.rows.size() * ceil_div(candidates.size(), per_block)},
         pool_time_kernel<Real>, pass, candidates, per_block, columns);
}

template <class Real>
__global__ void pool_scales_kernel(const Plan* plan, Span signals, Columns<Real> columns, View<Real> image) {
  Index number = thread_number();
  const Index i = take_digit(number, columns.width), h = take_digit(number, image.size[1]), n = signals.begin + number;
  if (n >= signals.end) return;
  const Weights<Real> weights = plan->weights<Real>(plan->scales);
  const Span scales = weights.pixels[h].values;
  Real sum = 0;
  for (Index s = scales.begin; s < scales.end; ++s) sum += weights(h, s) * columns.row(n, s)[i];
  image(n, h, i) = not_negative(sum);
}

// The transpose of pool_scales_kernel.
template <class Real>
__global__ void spread_scales_kernel(const Plan* plan, Span signals, Columns<Real> columns, View<Real> image) {
  Index number = thread_number();
  const Index i = take_digit(number, columns.width), s = take_digit(number, columns.scales), n = signals.begin + number;
  if (n >= signals.end) return;
  Real sum = 0;
  plan->weights<Real>(plan->scales).for_pixels_of(s, [&](Index h, Real weight) { sum += weight * image(n, h, i); });
  columns.row(n, s)[i] = sum;
}

// Calls body(passes, signals, columns, the number of values in columns) for each run of signals.
template <class Real, class Body>
void with_columns(const CwtArgs<Real>& args, const Context& context, Index reals_per_output, Body body) {
  const Index scales = args.plan->rows, width = args.y.size[2];
  const Passes<Real> passes(args, context, reals_per_output, scales * width);
  Real* data = context.allocate<Real>(passes.signals_at_once() * scales * width);
  passes.for_signals([&](Span signals) {
    body(passes, signals, Columns<Real>{data, signals.begin, scales, width}, signals.size() * scales * width);
  });
}

}  // namespace

template <class Real>
void scalogram_forward(const CwtArgs<Real>& args, const Context& context) {
  with_columns(args, context, 1, [&](const Passes<Real>& passes, Span signals, Columns<Real> columns, Index count) {
    clear(context, columns.data, count);
    passes.for_passes(signals, [&](const Pass<Real>& pass) {
      decimate(context, *args.plan, pass, FromSignal<Real>{args.x});
      interpolate(context, *args.plan, pass, ToMagnitudes<Real>{});
      pool_time(context, *args.plan, pass, columns);
    });
    launch(context, thread_each(signals.size() * args.y.size[1] * columns.width), pool_scales_kernel<Real>,
           args.device_plan, signals, columns, args.y);
  });
}

template <class Real>
void scalogram_backward(const CwtArgs<Real>& args, const Context& context) {
  clear(context, args.grad_x.data, args.grad_x.size[0] * args.grad_x.size[1]);
  with_columns(args, context, 2, [&](const Passes<Real>& passes, Span signals, Columns<Real> columns, Index count) {
    launch(context, thread_each(count), spread_scales_kernel<Real>, args.device_plan, signals, columns, args.y);
    passes.for_passes(signals, [&](const Pass<Real>& pass) {
      decimate(context, *args.plan, pass, FromSignal<Real>{args.x});
      interpolate(context, *args.plan, pass, ToGradients<Real>{columns});
      decimate(context, *args.plan, pass, FromGradients<Real>{});
      gather(context, *args.plan, pass, args.grad_x);
    });
  });
}

DCTN_INSTANTIATE(scalogram_forward, CwtArgs);
DCTN_INSTANTIATE(scalogram_backward, CwtArgs);

}  // namespace dctn
