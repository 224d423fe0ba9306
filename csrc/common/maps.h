// A network's feature maps, (batch, height, width, channels) with any strides.
#pragma once

#include "portable.h"

namespace dctn {

template <class Real>
struct Maps {
  View<Real> pixels;  // (batch, height, width) of channel 0
  Index channels, channel_stride;

  DCTN_HD Real* at(Index n, Index h, Index w, Index c) const { return &pixels(n, h, w) + c * channel_stride; }
  DCTN_HD Index batch() const { return pixels.size[0]; }
  DCTN_HD Index height() const { return pixels.size[1]; }
  DCTN_HD Index width() const { return pixels.size[2]; }
  DCTN_HD double count() const { return double(batch()) * height() * width(); }
  // Whether lanes of neighbouring channels can be read at once.
  DCTN_HD bool packed() const { return channel_stride == 1 && channels % 16 == 0; }
};

}  // namespace dctn
