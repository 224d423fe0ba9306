// A 3 x 3 convolution with one pixel of zero padding, in float32, for channels that come last and in multiples of 16.
#pragma once

#include "../common/maps.h"

namespace dctn {

struct WinogradArgs {
  Maps<float> x;       // packed
  Maps<float> weight;  // (outputs, 3, 3, inputs)
  Maps<float> y;       // the result, or its gradient; packed
  // Backward if there is either. Laid out as x and weight.
  Maps<float> grad_x, grad_weight;
};

// Null in the CUDA library, which leaves convolutions to cuDNN.
__attribute__((weak)) void winograd(const WinogradArgs&, const Context&);

}  // namespace dctn
