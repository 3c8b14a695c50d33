// A set's projections on many directions, and their sorting a batch of directions at a time.
#pragma once

#include <optional>
#include <string_view>

#include "backend/buffer.hpp"
#include "backend/panels.hpp"
#include "transport/problem.hpp"

namespace radonflow::transport {

/// What all threads share. Where the projections take little more room than the points, one matrix
/// product gives them all. Otherwise the points are packed, to be projected batch by batch.
class Projections {
 public:
  /// Of the points less `origin`, which may be empty. Checks that the points are finite.
  Projections(std::string_view name, const MatrixView& points, const Vector& origin,
              const Matrix& directions);

  /// The rows for `size` directions, as far apart as those of `room`. With `may_sort`, short ones
  /// come sorted.
  struct Batch {
    const double* rows;
    bool is_sorted;
  };
  Batch batch(Index first, Index size, bool may_sort, backend::Buffer& room);

  /// The `room` that batches of `size` need.
  [[nodiscard]] backend::Buffer room_for(Index size) const { return {panels_ ? size : 0, width_}; }

 private:
  const Matrix& directions_;
  Index count_, width_;
  const double* line_ = nullptr;  // points that are their own projections
  std::optional<backend::Panels> panels_;
  std::optional<backend::Buffer> all_;
};

/// One thread's sorted projections of a weighted set.
class Slices {
 public:
  Slices(Projections& projections, const Weighting& weighting, Index batch);

  void project(Index first, Index size);

  /// The projections on one direction of the batch, ascending. Updates `level`.
  const double* sorted(Index direction);

  /// The mass up to and including a rank.
  [[nodiscard]] Mass level(Index rank) const {
    return weighting_.is_equal() ? (rank + 1) * weighting_.each : levels_[rank];
  }

 private:
  Projections& projections_;
  const Weighting& weighting_;
  backend::Buffer room_, sorted_;
  Projections::Batch batch_{};
  IndexVector order_, levels_;
};

}  // namespace radonflow::transport
