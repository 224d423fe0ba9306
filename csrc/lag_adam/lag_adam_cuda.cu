// lag_adam on a GPU. One block takes a model through all its steps, so that a step costs barriers and no launch.
#include "../common/launch.cuh"
#include "lag_adam.h"

namespace dctn {
namespace {

constexpr int kThreads = 512;

struct OneBlock {
  using Value = double;

  static __device__ double read(const double* from) { return *from; }
  static __device__ void write(double* to, double value) { *to = value; }
  static __device__ double exp(double x) { return std::exp(x); }
  static __device__ double log1p(double x) { return std::log1p(x); }
  static __device__ void put_total(double* to, double value) {
    value = Team(kWarp).sum(value);
    if (lane() == 0) *to = value;
  }

  template <class Body>
  static __device__ void singles(Index m, Index n, Body body) {
    share(m, n, threadIdx.x, kThreads, body);
  }
  template <class Body>
  static __device__ void rows(Index m, Index n, Body body) {
    share(m, n, threadIdx.x / kWarp, kThreads / kWarp, body);
  }
  template <class Body>
  static __device__ void columns(Index pitch, Body body) {
    for (Index b = lane(); b < pitch; b += kWarp) body(b);
  }

 private:
  template <class Body>
  static __device__ void share(Index m, Index n, int worker, int workers, Body body) {
    for (Index item = worker; item < m * n; item += workers) {
      Index i = item;
      const Index j = take_digit(i, n);
      body(i, j);
    }
    __syncthreads();
  }
};

__global__ void __launch_bounds__(kThreads) lag_adam_kernel(LagAdamArgs args, double* workspace) {
  LagAdam<OneBlock>(args, blockIdx.x, workspace + blockIdx.x * args.workspace()).run();
}

}  // namespace

void lag_adam(const LagAdamArgs& args, const Context& context) {
  launch(context, {args.models(), kThreads}, lag_adam_kernel, args,
         context.allocate<double>(args.models() * args.workspace()));
}

}  // namespace dctn
