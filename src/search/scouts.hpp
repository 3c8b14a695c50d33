// Looks for other modes: points start far and wide, and climb until they reach a known place or a
// new summit.
#pragma once

#include "adaptation/climbers.hpp"
#include "search/cells.hpp"
#include "search/walls.hpp"

namespace radonflow {

class Scouts {
 public:
  Scouts() = default;

  /// Climbs in the affine coordinates of the `first` region. `first_starts` go before random ones,
  /// which lie around `origin`. Both are in the target's coordinates.
  Scouts(const Target& target, const Region& first, const Matrix& first_starts, Vector origin);

  /// One gradient for each scout. Summits far below a typical draw so far are ignored.
  void step(const Target& target, const Cells& known, Random random);

  [[nodiscard]] bool finished() const { return budget_ <= 0; }
  [[nodiscard]] bool has_summit() const { return summits_.rows() > 0; }

  /// Starting points for chains on the highest summit left, in the target's coordinates.
  /// There are none unless a valley parts it from every known region.
  std::optional<Particles> take_summit(const Target& target, Random random);

  /// Where there are two modes there may be more, so each new one buys a longer search.
  void add_region(const Region& region);

  void persist(Archive& archive);

 private:
  Vector next_start(Random random);
  [[nodiscard]] bool is_known(const VectorView& z) const;
  void add_summit(Index scout);

  Map coordinates_;
  double log_determinant_ = 0, usual_level_ = 0;
  Matrix first_starts_;
  Vector origin_;
  Box range_;
  Matrix centres_, visited_, summits_;  // a summit's row ends with its width and height
  Climbers scouts_;
  IndexVector ages_;  // 0 marks a place for a new scout
  Index budget_ = 0, started_ = 0;
};

}  // namespace radonflow
