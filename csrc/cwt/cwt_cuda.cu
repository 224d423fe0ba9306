// The wavelet transform on a GPU: two kernels a pass. filters.cuh says how each divides its work.
#include "filters.cuh"

namespace dctn {
namespace {

template <class Real>
struct ToCoefficients {
  View<Real> y;

  __device__ auto row(const Pass<Real>& pass, Index n, const Group& group, Index r) const {
    Real* to = &y(n, pass.plan->row(r).scale);
    const Index first = group.outputs.begin;
    const bool complex = pass.plan->components == 2;
    return [=](Index t, Complex<Real> value) {
      if (complex) {
        reinterpret_cast<Complex<Real>*>(to)[t - first] = value;
      } else {
        to[t - first] = value.re;
      }
    };
  }
};

template <class Real>
struct FromGradient : FromRows {
  View<Real> y;

  __device__ Signal<Real> signal(const Pass<Real>& pass, Index n, const Group& group, Index r) const {
    const Span outputs = pass.outputs(group);
    const Index components = pass.plan->components;
    return {&y(n, pass.plan->row(r).scale, (outputs.begin - group.outputs.begin) * components),
            outputs.times(components), 1};
  }
};

}  // namespace

template <class Real>
void cwt_forward(const CwtArgs<Real>& args, const Context& context) {
  const Passes<Real> passes(args, context, 0, 0);
  passes.for_signals([&](Span signals) {
    passes.for_passes(signals, [&](const Pass<Real>& pass) {
      decimate(context, *args.plan, pass, FromSignal<Real>{args.x});
      interpolate(context, *args.plan, pass, ToCoefficients<Real>{args.y});
    });
  });
}

template <class Real>
void cwt_backward(const CwtArgs<Real>& args, const Context& context) {
  clear(context, args.grad_x.data, args.grad_x.size[0] * args.grad_x.size[1]);
  const Passes<Real> passes(args, context, 0, 0);
  passes.for_signals([&](Span signals) {
    passes.for_passes(signals, [&](const Pass<Real>& pass) {
      decimate(context, *args.plan, pass, FromGradient<Real>{{}, args.y});
      gather(context, *args.plan, pass, args.grad_x);
    });
  });
}

DCTN_INSTANTIATE(cwt_forward, CwtArgs);
DCTN_INSTANTIATE(cwt_backward, CwtArgs);

}  // namespace dctn
