// Winograd's F(4 x 4, 3 x 3) on the CPU: a tile of 4 x 4 results costs 36 multiplies for each pair of channels, not
// 144.
//
// A thread takes blocks of tiles. It transforms a block's input into 36 planes of (tile, channel), multiplies each
// plane by that of the transformed weight, and transforms back, all within its cache. Vectors run along channels. The
// input's gradient is the same convolution with the weight turned round; the weight's uses the transposed transforms.
#include "../common/memory.h"
#include "../common/simd.h"
#include "../common/threads.h"
#include "winograd.h"

namespace dctn {
namespace {

using V = Vec<float>;
constexpr int kStep = kLanes<float>, kPlanes = 36, kTiles = 24, kRows = kRegisters / 4;

// The polynomials are evaluated at 0, +-kA, +-kB and infinity. These round several times less than the usual 1 and 2.
constexpr float kA = 0.625f, kB = 1.5f, kAA = kA * kA, kBB = kB * kB;
constexpr float kAtZero = 1 / (kAA * kBB), kAtA = 0.5f / (kAA * (kAA - kBB)), kAtB = 0.5f / (kBB * (kBB - kAA));

// Each of these takes kIn values along one axis to kOut.
struct Input {
  static constexpr int kIn = 6, kOut = 6;
  static DCTN_HD void apply(const V* d, V* r) {
    const V even_a = d[4] - kBB * d[2], odd_a = d[3] - kBB * d[1], even_b = d[4] - kAA * d[2],
            odd_b = d[3] - kAA * d[1];
    r[0] = kAA * kBB * d[0] - (kAA + kBB) * d[2] + d[4];
    r[1] = even_a + kA * odd_a, r[2] = even_a - kA * odd_a, r[3] = even_b + kB * odd_b, r[4] = even_b - kB * odd_b;
    r[5] = kAA * kBB * d[1] - (kAA + kBB) * d[3] + d[5];
  }
};

// A polynomial of N coefficients at the six points; for a filter, over the denominators of Lagrange's formula.
template <int N>
struct Evaluate {
  static constexpr int kIn = N, kOut = 6;
  static DCTN_HD void apply(const V* g, V* r) {
    const V even_a = g[0] + kAA * g[2], even_b = g[0] + kBB * g[2];
    const V odd_a = N == 4 ? g[1] + kAA * g[N - 1] : g[1], odd_b = N == 4 ? g[1] + kBB * g[N - 1] : g[1];
    r[0] = g[0], r[5] = g[N - 1];
    r[1] = even_a + kA * odd_a, r[2] = even_a - kA * odd_a, r[3] = even_b + kB * odd_b, r[4] = even_b - kB * odd_b;
    if (N == 3) r[0] *= kAtZero, r[1] *= kAtA, r[2] *= kAtA, r[3] *= kAtB, r[4] *= kAtB;
  }
};

// The transpose of Evaluate<N>.
template <int N>
struct Gather {
  static constexpr int kIn = 6, kOut = N;
  static DCTN_HD void apply(const V* m, V* y) {
    constexpr float kZero = N == 3 ? kAtZero : 1, kOfA = N == 3 ? kAtA : 1, kOfB = N == 3 ? kAtB : 1;
    const V even_a = m[1] + m[2], odd_a = m[1] - m[2], even_b = m[3] + m[4], odd_b = m[3] - m[4];
    y[0] = kZero * m[0] + kOfA * even_a + kOfB * even_b;
    y[1] = kOfA * kA * odd_a + kOfB * kB * odd_b;
    y[2] = kOfA * kAA * even_a + kOfB * kBB * even_b;
    y[N - 1] = (N == 4 ? kAA * kA * odd_a + kBB * kB * odd_b : y[2]) + m[5];
  }
};

// Along both axes, from get(row, column) to put(row, column, value).
template <class Line, class Get, class Put>
DCTN_HD void transform(Get get, Put put) {
  V half[Line::kOut][Line::kIn], in[Line::kIn], out[Line::kOut];
  _Pragma("GCC unroll 1") for (int j = 0; j < Line::kIn; ++j) {
    DCTN_UNROLL
    for (int i = 0; i < Line::kIn; ++i) in[i] = get(i, j);
    Line::apply(in, out);
    DCTN_UNROLL
    for (int i = 0; i < Line::kOut; ++i) half[i][j] = out[i];
  }
  _Pragma("GCC unroll 1") for (int i = 0; i < Line::kOut; ++i) {
    Line::apply(half[i], out);
    DCTN_UNROLL
    for (int j = 0; j < Line::kOut; ++j) put(i, j, out[j]);
  }
}

// 36 matrices. A little space between them keeps them out of each other's cache sets.
struct Planes {
  float* data;
  Index rows, columns;

  static Index size(Index rows, Index columns) { return kPlanes * (rows * columns + 16); }
  DCTN_HD float* at(int plane, Index row = 0, Index column = 0) const {
    return data + plane * (rows * columns + 16) + row * columns + column;
  }
  DCTN_HD auto reader(Index row, Index column) const {
    return [*this, row, column](int i, int j) { return load(at(6 * i + j, row, column)); };
  }
  DCTN_HD auto writer(Index row, Index column) const {
    return [*this, row, column](int i, int j, V value) { store(at(6 * i + j, row, column), value); };
  }
};

// The planes of a block of tiles: this thread's own, one set for the input's channels and one for the output's.
Planes block_planes(int which, Index channels) {
  static thread_local Buffer<float> buffers[2];
  return {buffers[which].get(Planes::size(kTiles, channels)), kTiles, channels};
}

// out = a b for each plane, or with Transposed, out += a' b.
template <bool Transposed>
__attribute__((noinline)) void multiply(const Planes a, const Planes b, const Planes out) {
  const Index along = Transposed ? a.columns : 1, across = Transposed ? 1 : a.columns;
  for (int plane = 0; plane < kPlanes; ++plane) {
    in_blocks<2>(out.columns / kStep, [&]<int Vectors>(Index first) __attribute__((always_inline)) {
      for (Index row = 0; row < out.rows; row += kRows) {
        V sums[kRows][Vectors] = {};
        const float *left = a.at(plane) + row * across, *right = b.at(plane, 0, first * kStep);
        for (Index k = 0; k < b.rows; ++k, left += along, right += b.columns) {
          DCTN_UNROLL
          for (int r = 0; r < kRows; ++r) {
            DCTN_UNROLL
            for (int v = 0; v < Vectors; ++v) sums[r][v] += left[r * across] * load(right + v * kStep);
          }
        }
        DCTN_UNROLL
        for (int r = 0; r < kRows; ++r) {
          DCTN_UNROLL
          for (int v = 0; v < Vectors; ++v) {
            float* to = out.at(plane, row + r, (first + v) * kStep);
            store(to, Transposed ? load(to) + sums[r][v] : sums[r][v]);
          }
        }
      }
    });
  }
}

// A tile with `margin` pixels round it, and which of its rows and columns lie in the maps.
struct Tile {
  float* corner;
  Index row_stride, column_stride;
  unsigned rows = 0, columns = 0;

  static Index count(const Maps<float>& maps) {
    return maps.batch() * ceil_div(maps.height(), 4) * ceil_div(maps.width(), 4);
  }
  // A number past the last tile gives one that lies wholly outside.
  Tile(const Maps<float>& maps, Index number, int margin)
      : row_stride(maps.pixels.stride[1]), column_stride(maps.pixels.stride[2]) {
    const Index across = (maps.width() + 3) / 4, down = (maps.height() + 3) / 4, n = number / across / down;
    const Index h = number / across % down * 4 - margin, w = number % across * 4 - margin;
    corner = maps.pixels.data + n * maps.pixels.stride[0] + h * row_stride + w * column_stride;
    if (n < maps.batch()) rows = inside(h, maps.height()), columns = inside(w, maps.width());
  }
  static unsigned inside(Index first, Index size) {
    return ((1u << lesser<Index>(size - first, 6)) - 1) & ~unsigned(first < 0);
  }
  DCTN_HD bool holds(int i, int j) const { return (rows >> i) & (columns >> j) & 1; }
  DCTN_HD float* at(int i, int j) const { return corner + i * row_stride + j * column_stride; }
};

template <class Line>
__attribute__((noinline)) void to_planes(const Maps<float> maps, Index block, const Planes planes) {
  for (int t = 0; t < kTiles; ++t) {
    const Tile tile(maps, block * kTiles + t, Line::kIn == 6);
    for (Index c = 0; c < maps.channels; c += kStep) {
      transform<Line>([&](int i, int j) { return tile.holds(i, j) ? load(tile.at(i, j) + c) : V{}; },
                      planes.writer(t, c));
    }
  }
}

__attribute__((noinline)) void from_planes(const Planes planes, Index block, const Maps<float> maps) {
  for (int t = 0; t < kTiles; ++t) {
    const Tile tile(maps, block * kTiles + t, 0);
    for (Index c = 0; c < maps.channels; c += kStep) {
      transform<Gather<4>>(planes.reader(t, c), [&](int i, int j, V value) {
        if (tile.holds(i, j)) store(tile.at(i, j) + c, value);
      });
    }
  }
}

Index threads_of(const Maps<float>& x, const Maps<float>& y) {
  return threads_for(double(Tile::count(x)) * kPlanes * x.channels * y.channels, ceil_div(Tile::count(x), kTiles));
}

void convolve(const Maps<float>& x, const Maps<float>& weight, const Maps<float>& y, const Context& context) {
  const Planes filters{context.allocate<float>(Planes::size(x.channels, y.channels)), x.channels, y.channels};
  const Index threads = threads_of(x, y);
  in_parallel(x.channels, threads, [&](Span inputs, Index) {
    for (Index c = inputs.begin; c < inputs.end; ++c) {
      for (Index o = 0; o < y.channels; o += kStep) {
        float taps[3][3][kStep];
        for (int k = 0; k < 9; ++k) {
          const float* from = weight.at(o, k / 3, k % 3, c);
          _Pragma("GCC unroll 4") for (int i = 0; i < kStep; ++i) taps[k / 3][k % 3][i] =
              from[i * weight.pixels.stride[0]];
        }
        transform<Evaluate<3>>([&](int i, int j) { return load(taps[i][j]); }, filters.writer(c, o));
      }
    }
  });
  prefer_huge_pages(y.pixels.data, y.batch() * y.pixels.stride[0]);
  in_parallel(ceil_div(Tile::count(x), kTiles), threads, [&](Span blocks, Index) {
    const Planes inputs = block_planes(0, x.channels), outputs = block_planes(1, y.channels);
    for (Index block = blocks.begin; block < blocks.end; ++block) {
      to_planes<Input>(x, block, inputs);
      multiply<false>(inputs, filters, outputs);
      from_planes(outputs, block, y);
    }
  });
}

// The weight with its inputs and outputs swapped and its taps reversed.
Maps<float> turned(const Maps<float>& weight) {
  const Index* stride = weight.pixels.stride;
  const View<float> taps{
      weight.at(0, 2, 2, 0), {weight.channels, 3, 3}, {weight.channel_stride, -stride[1], -stride[2]}};
  return {taps, weight.batch(), stride[0]};
}

void weight_gradient(const WinogradArgs& args, const Context& context) {
  const Maps<float>&x = args.x, &y = args.y;
  const Index threads = threads_of(x, y), size = Planes::size(y.channels, x.channels);
  float* memory = context.allocate<float>(threads * size);
  const auto sums_of = [&](Index thread) { return Planes{memory + thread * size, y.channels, x.channels}; };
  in_parallel(ceil_div(Tile::count(x), kTiles), threads, [&](Span blocks, Index thread) {
    const Planes inputs = block_planes(0, x.channels), outputs = block_planes(1, y.channels), sums = sums_of(thread);
    std::fill_n(sums.data, size, 0.0f);
    for (Index block = blocks.begin; block < blocks.end; ++block) {
      to_planes<Input>(x, block, inputs);
      to_planes<Evaluate<4>>(y, block, outputs);
      multiply<true>(outputs, inputs, sums);
    }
  });
  in_parallel(y.channels, threads, [&](Span outputs, Index) {
    for (Index o = outputs.begin; o < outputs.end; ++o) {
      for (Index c = 0; c < x.channels; c += kStep) {
        V totals[kPlanes] = {};
        for (Index thread = 0; thread < threads; ++thread) {
          _Pragma("GCC unroll 1") for (int plane = 0; plane < kPlanes; ++plane) totals[plane] +=
              load(sums_of(thread).at(plane, o, c));
        }
        transform<Gather<3>>([&](int i, int j) { return totals[6 * i + j]; },
                             [&](int i, int j, V value) { store(args.grad_weight.at(o, i, j, c), value); });
      }
    }
  });
}

}  // namespace

void winograd(const WinogradArgs& args, const Context& context) {
  if (!args.grad_x.pixels.data && !args.grad_weight.pixels.data) return convolve(args.x, args.weight, args.y, context);
  if (args.grad_weight.pixels.data) weight_gradient(args, context);
  if (args.grad_x.pixels.data) convolve(args.y, turned(args.weight), args.grad_x, context);
}

}  // namespace dctn
