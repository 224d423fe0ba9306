// lag_adam on the CPU. A thread takes whole models: a step is too short to share.
#include "../common/memory.h"
#include "../common/threads.h"
#include "../common/vector_math.h"
#include "lag_adam.h"

namespace dctn {
namespace {

struct OneThread {
  using Value = Vec<double>;

  static DCTN_HD Value read(const double* from) { return load(from); }
  static DCTN_HD void write(double* to, Value value) { store(to, value); }
  static DCTN_HD Value exp(Value x) { return exp_nonpositive(x); }
  static DCTN_HD Value log1p(Value x) { return log1p_nonnegative(x); }
  static DCTN_HD void put_total(double* to, Value value) { *to = sum_each<1>(&value)[0]; }

  template <class Body>
  static DCTN_HD void singles(Index m, Index n, Body body) {
    for (Index i = 0; i < m; ++i) {
      for (Index j = 0; j < n; ++j) body(i, j);
    }
  }
  template <class Body>
  static DCTN_HD void rows(Index m, Index n, Body body) {
    singles(m, n, body);
  }
  template <class Body>
  static DCTN_HD void columns(Index pitch, Body body) {
    for (Index b = 0; b < pitch; b += kLanes<double>) body(b);
  }
};

}  // namespace

void lag_adam(const LagAdamArgs& args, const Context&) {
  const double work = double(args.models()) * args.batches.size[0] * args.workspace();
  in_parallel(args.models(), threads_for(work, args.models()), [&](Span models, Index) {
    Buffer<double> workspace;
    for (Index model = models.begin; model < models.end; ++model) {
      LagAdam<OneThread>(args, model, workspace.get(args.workspace())).run();
    }
  });
}

}  // namespace dctn
