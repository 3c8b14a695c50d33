#include "radonflow/slices.hpp"

#include <bit>
#include <cmath>
#include <numbers>
#include <numeric>

#include "backend/dispatch.hpp"
#include "backend/products.hpp"
#include "backend/slice_loops.hpp"
#include "backend/threads.hpp"
#include "radonflow/execution.hpp"

namespace radonflow {
namespace {

using backend::SliceLoops;
using Rows = Eigen::Map<Matrix, 0, Eigen::OuterStride<>>;

constexpr Index cache_line = 8;
constexpr Index large_array = Index{1} << 21;
constexpr Index long_slice = 1 << 14, slice_beyond_cache = 1 << 18;

/// Rows an odd number of cache lines apart do not compete for the same cache sets.
Index stride_for(Index length) {
  return (backend::block_count(length, cache_line) | 1) * cache_line;
}

/// Calls body(first, size, tile) for blocks of rows whose tile fits the first cache, if any does.
template <class Body>
void for_each_tile(Index rows, backend::Frame frame, const Body& body) {
  const Index width = std::clamp<Index>(4096 / frame.dim / 16, frame.dim > 512 ? 1 : 2, 64) * 16;
  backend::parallel_blocks(rows, width, [&](Index first, Index size) {
    thread_local backend::Scratch scratch;
    const Index stride = width > 16 ? stride_for(width) : width;
    body(first, size, SliceLoops::Tile{scratch.vector(frame.dim * stride).data(), stride});
  });
}

}  // namespace

void Slices::use_axes() {
  is_frame_ = true;
  rotations_.clear();
}

// Each layer pairs the coordinates at random and turns every pair. An eighth of a turn doubles the
// number of coordinates that a direction mixes, and random angles at the end make it continuous.
void Slices::use_random_frame(Index dim, Random random) {
  constexpr int random_layers = 2;
  use_axes();
  order_.resize(dim);
  std::iota(order_.begin(), order_.end(), 0);
  const int mixing_layers = std::bit_width(static_cast<size_t>(dim)) - 1;
  for (int layer = dim == 2 ? 2 : 0; layer < mixing_layers + random_layers; ++layer) {
    for (Index i = 1; i < dim; ++i) std::swap(order_[i], order_[random.below(i + 1)]);
    for (Index i = 0; i + 1 < dim; i += 2) {
      PlaneRotation rotation{order_[i], order_[i + 1], std::sqrt(0.5), std::sqrt(0.5)};
      if (layer >= mixing_layers) {
        const double angle = 2 * std::numbers::pi * random.uniform();
        rotation.cosine = std::cos(angle);
        rotation.sine = std::sin(angle);
      }
      rotations_.push_back(rotation);
    }
  }
}

void Slices::use_random_direction(Index dim, Random random) {
  is_frame_ = false;
  directions_.resize(1, dim);
  random.fill_normal(directions_.data(), dim);
  directions_.normalize();
}

void Slices::use(const MatrixView& directions) {
  is_frame_ = false;
  directions_ = directions;
}

void Slices::velocity(const Particles& particles, const std::function<void(Slice)>& solve,
                      MatrixSpan velocity, bool solve_has_threads) {
  const Index n = particles.points.rows();
  const Index count = is_frame_ ? particles.points.cols() : directions_.rows();
  const Index stride = stride_for(n);
  // Where memory matters more, the positions live in `velocity` until it is written.
  const bool borrow = velocity.size() >= std::max(large_array, count * n) &&
                      velocity.outerStride() == velocity.cols();
  double* scratch = backend::room_in(scratch_, (borrow ? 1 : 2) * count * stride);
  Rows values(scratch, count, n, {stride});
  Rows positions(borrow ? velocity.data() : scratch + count * stride, count, n,
                 {borrow ? n : stride});

  project(particles.points, positions);
  project(particles.scores, values);
  const auto size = static_cast<size_t>(n);
  const auto solve_row = [&](Index k) {
    solve({k, {&positions(k, 0), size}, {&values(k, 0), size}});
  };
  // Threads take whole directions, except those left over and those too long for a core's cache.
  Index shared = 0;
  if (solve_has_threads && n >= long_slice)
    shared = n >= slice_beyond_cache ? count : count % thread_count();
  backend::parallel_for(count - shared, solve_row);
  for (Index k = count - shared; k < count; ++k) solve_row(k);
  lift(values, velocity);
}

void Slices::project(const MatrixView& rows, MatrixSpan projections) const {
  if (!is_frame_) return backend::multiply(directions_, backend::transposed(rows), projections);
  const backend::Frame frame{rotations_.data(), std::ssize(rotations_), rows.cols()};
  for_each_tile(rows.rows(), frame, [&](Index first, Index size, SliceLoops::Tile tile) {
    backend::vectorised<SliceLoops>().project(frame, rows.row(first).data(), rows.outerStride(),
                                              size, &projections(0, first),
                                              projections.outerStride(), tile);
  });
}

void Slices::lift(const MatrixView& projections, MatrixSpan rows) const {
  if (!is_frame_) return backend::multiply(backend::transposed(projections), directions_, rows);
  const backend::Frame frame{rotations_.data(), std::ssize(rotations_), rows.cols()};
  for_each_tile(rows.rows(), frame, [&](Index first, Index size, SliceLoops::Tile tile) {
    backend::vectorised<SliceLoops>().lift(frame, projections.data() + first,
                                           projections.outerStride(), size, &rows(first, 0),
                                           rows.outerStride(), tile);
  });
}

}  // namespace radonflow
