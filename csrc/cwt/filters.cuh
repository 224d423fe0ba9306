// The filter kernels of the CUDA backend. In the two that do most of the work, a thread keeps one phase of a filter
// and makes eight results that are one step apart. They share their taps and all but one of their inputs, which slide
// through registers: three loads feed 16 or 32 multiply-adds.
//
//   decimate     a block: one signal, one group, a run of the subband. A team's members share out the phases.
//   interpolate  a block: one signal, one row, 16 tiles. A warp makes a tile of 256 outputs and reorders them in shared
//                memory, so that neighbouring threads hand neighbouring outputs to the sink.
//   gather       a thread: one sample of the input's gradient, summed over the groups.
#pragma once

#include "passes.cuh"

namespace dctn {

constexpr int kRun = 8;
constexpr int kTilesPerBlock = 16;

// Calls use(i, tap(q), value(q + i)) for q < taps and i < kRun, loading each value once.
template <class Tap, class Value, class Use>
__device__ __forceinline__ void slide(int taps, Tap tap, Value value, Use use) {
  decltype(value(0)) window[kRun];
#pragma unroll
  for (int i = 0; i < kRun - 1; ++i) window[i] = value(i);
  for (int first = 0; first < taps; first += kRun) {
#pragma unroll
    for (int q = 0; q < kRun; ++q) {
      if (first + q >= taps) break;
      window[(q + kRun - 1) % kRun] = value(first + q + kRun - 1);
      const auto weight = tap(first + q);
#pragma unroll
      for (int i = 0; i < kRun; ++i) use(i, weight, window[(q + i) % kRun]);
    }
  }
}

// The threads that share the phases of a filter.
DCTN_HD int team_for(Index step) {
  int width = 1;
  while (width < step && width < kWarp) width *= 2;
  return width;
}

// A source names what is decimated into a group's subband: terms(group), filter(group, term) and signal(n, group,
// term).
template <class Real>
struct FromSignal {
  View<Real> x;

  DCTN_HD static Span terms(const Group&) { return {0, 1}; }
  DCTN_HD static const Filter& filter(const Plan&, const Group& group, Index) { return group.analysis; }
  __device__ Signal<Real> signal(const Pass<Real>&, Index n, const Group&, Index) const { return x.signal(n); }
};

// The transpose of synthesis: every row of the group, through its own filter.
struct FromRows {
  DCTN_HD static Span terms(const Group& group) { return group.rows; }
  DCTN_HD static const Filter& filter(const Plan& plan, const Group&, Index r) { return plan.row(r).synthesis; }
};

template <class Real, class Source>
__global__ void __launch_bounds__(kBlock) decimate_kernel(Pass<Real> pass, Index blocks_per_group, Source source) {
  const Plan& plan = *pass.plan;
  unsigned block = blockIdx.x;
  const Index run = take_digit(block, blocks_per_group);
  const Group& group = plan.group(pass.groups.begin + take_digit(block, pass.groups.size()));
  const Index n = pass.signals.begin + block;
  const Span terms = source.terms(group), subband = pass.subband(group);
  const Index step = source.filter(plan, group, terms.begin).step;
  const Team team(team_for(step));
  const Index j = subband.begin + (run * (kBlock / team.width()) + threadIdx.x / team.width()) * kRun;
  if (j >= subband.end) return;

  Complex<Real> sums[kRun] = {};
  for (Index term = terms.begin; term < terms.end; ++term) {
    const Filter filter = source.filter(plan, group, term);
    const Signal<Real> signal = source.signal(pass, n, group, term);
    const Real *re = plan.at<Real>(filter.re), *im = plan.at<Real>(filter.im);
    const int taps = int(ceil_div(filter.length, step));
    for (Index phase = team.rank(); phase < step; phase += team.width()) {
      const Index origin = filter.first + j * step + phase;
      Complex<Real> part[kRun] = {};  // two levels of short sums round less than one long sum
      slide(
          taps,
          [&](int q) {
            const Index m = phase + q * step;
            return m < filter.length ? Complex<Real>{re[m], im[m]} : Complex<Real>{};
          },
          [&](int k) { return signal[origin + k * step]; },
          [&](int i, Complex<Real> tap, Real value) { part[i].re += tap.re * value, part[i].im += tap.im * value; });
#pragma unroll
      for (int i = 0; i < kRun; ++i) sums[i].re += part[i].re, sums[i].im += part[i].im;
    }
  }
  Complex<Real>* out = pass.subband_data(n, group) + (j - subband.begin);
#pragma unroll
  for (int i = 0; i < kRun; ++i) {
    const Complex<Real> sum{team.sum(sums[i].re), team.sum(sums[i].im)};
    if (team.rank() == 0 && j + i < subband.end) out[i] = sum;
  }
}

template <class Real, class Source>
void decimate(const Context& context, const Plan& plan, const Pass<Real>& pass, const Source& source) {
  Index most = 0;
  for (Index g = pass.groups.begin; g < pass.groups.end; ++g) {
    const Group& group = plan.group(g);
    const int width = team_for(source.filter(plan, group, source.terms(group).begin).step);
    most = greater(most, ceil_div(plan.subband(group, pass.outputs(group)).size(), kBlock / width * kRun));
  }
  launch(context, {pass.signals.size() * pass.groups.size() * most}, decimate_kernel<Real, Source>, pass, most, source);
}

// Output t is phase t % rate of period t / rate. A tile is up to 32 phases of as many periods as make 256 outputs.
struct Tiling {
  int log2_rate, log2_phases;
  Span periods;

  DCTN_HD Tiling(const Plan& plan, const Group& group, Span outputs)
      : log2_rate(group.longest.log2_step - (plan.components == 2)),
        log2_phases(lesser(log2_rate, 5)),
        periods{outputs.begin >> log2_rate, ((outputs.end - 1) >> log2_rate) + 1} {}

  DCTN_HD int periods_per_tile() const { return kRun * kWarp >> log2_phases; }
  DCTN_HD Index tiles() const {
    return (periods.size() + periods_per_tile() - 1) >> (8 - log2_phases) << (log2_rate - log2_phases);
  }
};

// sink.row(pass, n, group, r) returns the function that takes (output number, value).
template <class Real, class Sink>
__global__ void __launch_bounds__(kBlock) interpolate_kernel(Pass<Real> pass, Index blocks_per_row, Sink sink) {
  // One spare place after each thread's run keeps the writes off each other's banks.
  __shared__ Complex<Real> tiles[kWarps][(kRun + 1) * kWarp];
  Complex<Real>* tile = tiles[threadIdx.x / kWarp];
  const Plan& plan = *pass.plan;
  unsigned block = blockIdx.x;
  const Index first_tile = Index(take_digit(block, blocks_per_row)) * kTilesPerBlock;
  const Index r = pass.rows.begin + take_digit(block, pass.rows.size()), n = pass.signals.begin + block;
  const Filter filter = plan.row(r).synthesis;
  const Group& group = plan.group(plan.row(r).group);
  const Span outputs = pass.outputs(group), subband = pass.subband(group);
  const Tiling tiling(plan, group, outputs);
  const int log2_rate = tiling.log2_rate, log2_phases = tiling.log2_phases, phases = 1 << log2_phases;
  const int log2_components = plan.components == 2, samples = int(subband.size());
  const Index radius = -filter.first >> log2_components;
  const Complex<Real>* data = pass.subband_data(n, group);
  const auto emit = sink.row(pass, n, group, r);

  const Index end_tile = lesser(first_tile + kTilesPerBlock, tiling.tiles());
  for (Index which = first_tile + threadIdx.x / kWarp; which < end_tile; which += kWarps) {
    const Index first_period = tiling.periods.begin + (which >> (log2_rate - log2_phases)) * tiling.periods_per_tile();
    const Index first_phase = (which & ((Index(1) << (log2_rate - log2_phases)) - 1)) << log2_phases;
    const int my_run = lane() >> log2_phases, my_phase = lane() & (phases - 1);
    const Index phase = first_phase + my_phase;
    // The subband samples that reach this phase, counted from its period.
    const Index earliest = -((radius - phase) >> log2_rate), latest = (radius + phase) >> log2_rate;
    const Index m = (radius + phase - earliest * (Index(1) << log2_rate)) << log2_components;
    const Real *re = plan.at<Real>(filter.re) + m, *im = plan.at<Real>(filter.im) + m;
    const int sample = int(first_period + my_run * kRun + earliest - subband.begin);

    Complex<Real> sums[kRun] = {};
    slide(
        int(latest - earliest + 1), [&](int q) { return Complex<Real>{re[-q * filter.step], im[-q * filter.step]}; },
        [&](int k) { return unsigned(sample + k) < unsigned(samples) ? data[sample + k] : Complex<Real>{}; },
        [&](int i, Complex<Real> tap, Complex<Real> value) {
          // The taps of the imaginary part are those of the real part, turned by a right angle.
          sums[i].re += value.re * tap.re, sums[i].re += value.im * tap.im;
          sums[i].im += value.im * tap.re, sums[i].im -= value.re * tap.im;
        });

#pragma unroll
    for (int i = 0; i < kRun; ++i) tile[((my_run * (kRun + 1) + i) << log2_phases) + my_phase] = sums[i];
    __syncwarp();
#pragma unroll
    for (int i = 0; i < kRun; ++i) {
      const int period = (i * kWarp + lane()) >> log2_phases;
      const Index t = (first_period + period) * (Index(1) << log2_rate) + phase;
      if (outputs.holds(t)) emit(t, tile[((period + period / kRun) << log2_phases) + my_phase]);
    }
    __syncwarp();
  }
}

template <class Real, class Sink>
void interpolate(const Context& context, const Plan& plan, const Pass<Real>& pass, const Sink& sink) {
  Index most = 0;
  for (Index g = pass.groups.begin; g < pass.groups.end; ++g) {
    most = greater(most, ceil_div(Tiling(plan, plan.group(g), pass.outputs(plan.group(g))).tiles(), kTilesPerBlock));
  }
  launch(context, {pass.signals.size() * pass.rows.size() * most}, interpolate_kernel<Real, Sink>, pass, most, sink);
}

template <class Real>
__global__ void gather_kernel(Pass<Real> pass, Span times, View<Real> grad_x) {
  Index number = thread_number();
  const Index t = times.begin + take_digit(number, times.size()), n = pass.signals.begin + number;
  if (n >= pass.signals.end) return;
  Real total = 0;
  for (Index g = pass.groups.begin; g < pass.groups.end; ++g) {
    const Group& group = pass.plan->group(g);
    const Filter filter = group.analysis;
    const Span subband = pass.subband(group), near = filter.subband({t, t + 1}).within(subband);
    const Complex<Real>* data = pass.subband_data(n, group);
    const Real *re = pass.plan->template at<Real>(filter.re), *im = pass.plan->template at<Real>(filter.im);
    Real sum = 0;
    for (Index j = near.begin, m = t - filter.first - j * filter.step; j < near.end; ++j, m -= filter.step) {
      const Complex<Real> sample = data[j - subband.begin];
      sum += sample.re * re[m] + sample.im * im[m];
    }
    total += sum;
  }
  grad_x(n, t) += total;
}

// Adds the transpose of the analysis of the pass's subbands to grad_x.
template <class Real>
void gather(const Context& context, const Plan& plan, const Pass<Real>& pass, const View<Real>& grad_x) {
  Span times{0, grad_x.size[1]};
  const Group& group = plan.group(pass.groups.begin);
  if (pass.groups.size() == 1) times = times.within(group.analysis.positions(plan.subband(group, pass.outputs(group))));
  launch(context, thread_each(pass.signals.size() * times.size()), gather_kernel<Real>, pass, times, grad_x);
}

}  // namespace dctn
