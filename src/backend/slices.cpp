#include "radonflow/slices.hpp"

#include <bit>
#include <cmath>
#include <memory>
#include <numbers>
#include <numeric>

#include "backend/dispatch.hpp"
#include "backend/products.hpp"
#include "backend/slice_loops.hpp"
#include "backend/threads.hpp"

namespace radonflow {
namespace {

using backend::SliceLoops;
using Rows = Eigen::Map<Matrix, 0, Eigen::OuterStride<>>;

constexpr Index rows_per_task = 128;
constexpr Index cache_line = 8;
constexpr Index large_array = Index{1} << 21;

/// `size` doubles inside `storage`, starting on a cache line.
double* aligned(std::vector<double>& storage, Index size) {
  if (std::ssize(storage) < size + cache_line) storage.resize(size + cache_line);
  void* start = storage.data();
  size_t space = storage.size() * sizeof(double);
  return static_cast<double*>(std::align(cache_line * sizeof(double), 1, start, space));
}

template <class Body>
void for_each_tile_block(Index rows, backend::Frame frame, const Body& body) {
  const double nanoseconds = 0.4 * frame.dim + 0.1 * frame.count;
  backend::parallel_blocks(rows, rows_per_task, nanoseconds, [&](Index first, Index size) {
    thread_local std::vector<double> tile;
    body(first, size, aligned(tile, frame.dim * SliceLoops::tile_width));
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
                      MatrixSpan velocity) {
  const Index n = particles.points.rows();
  const Index count = is_frame_ ? particles.points.cols() : directions_.rows();
  // Rows an odd number of cache lines apart do not compete for the same cache sets.
  const Index stride = (backend::block_count(n, cache_line) | 1) * cache_line;
  // Where memory matters more, the positions live in `velocity` until it is written.
  const bool borrow = velocity.size() >= std::max(large_array, count * n) &&
                      velocity.outerStride() == velocity.cols();
  double* scratch = aligned(scratch_, (borrow ? 1 : 2) * count * stride);
  Rows values(scratch, count, n, {stride});
  Rows positions(borrow ? velocity.data() : scratch + count * stride, count, n,
                 {borrow ? n : stride});

  project(particles.points, positions);
  project(particles.scores, values);
  const auto size = static_cast<size_t>(n);
  backend::parallel_for(count, 1000 + 2.0 * n, [&](Index k) {
    solve({k, {&positions(k, 0), size}, {&values(k, 0), size}});
  });
  lift(values, velocity);
}

void Slices::project(const MatrixView& rows, MatrixSpan projections) const {
  if (!is_frame_) return backend::multiply(directions_, backend::transposed(rows), projections);
  const backend::Frame frame{rotations_.data(), std::ssize(rotations_), rows.cols()};
  for_each_tile_block(rows.rows(), frame, [&](Index first, Index size, double* tile) {
    backend::vectorised<SliceLoops>().project(frame, rows.row(first).data(), rows.outerStride(),
                                              size, &projections(0, first),
                                              projections.outerStride(), tile);
  });
}

void Slices::lift(const MatrixView& projections, MatrixSpan rows) const {
  if (!is_frame_) return backend::multiply(backend::transposed(projections), directions_, rows);
  const backend::Frame frame{rotations_.data(), std::ssize(rotations_), rows.cols()};
  for_each_tile_block(rows.rows(), frame, [&](Index first, Index size, double* tile) {
    backend::vectorised<SliceLoops>().lift(frame, projections.data() + first,
                                           projections.outerStride(), size, &rows(first, 0),
                                           rows.outerStride(), tile);
  });
}

}  // namespace radonflow
