// Looks for other modes: points start far and wide, and climb until they reach a known place or a
// new summit.
#pragma once

#include "warmup/cells.hpp"
#include "warmup/climbers.hpp"
#include "warmup/walls.hpp"

namespace radonflow {

class Scouts {
 public:
  Scouts() = default;

  /// Climbs in the affine `coordinates` of the first basin. `first_starts` go before random ones,
  /// which lie around `origin`. Both are in the target's coordinates.
  Scouts(const Target& target, Coordinates coordinates, const Matrix& first_starts, Vector origin);

  /// One gradient for each scout. Summits far below `usual_level`, the log density of a typical
  /// draw so far, are ignored.
  void step(const Target& target, const Cells& known, double usual_level, Random random);

  [[nodiscard]] bool finished() const { return budget_ <= 0; }
  [[nodiscard]] bool has_summit() const { return summits_.rows() > 0; }

  /// Starting points for `chains` chains on the highest summit left, in the target's coordinates.
  /// There are none unless a valley parts it from every known basin.
  std::optional<Particles> take_summit(const Target& target, Index chains, Random random);

  /// Where there are two modes there may be more, so each new one buys a longer search.
  void add_basin(const VectorView& centre);

  [[nodiscard]] const Coordinates& coordinates() const { return coordinates_; }
  void persist(Archive& archive);

 private:
  Vector next_start(Random random);
  [[nodiscard]] bool is_known(const VectorView& z) const;
  void add_summit(Index scout);

  Coordinates coordinates_;
  Matrix first_starts_;
  Vector origin_;
  Box range_;
  Matrix centres_, visited_, summits_;  // a summit's row ends with its width and height
  Climbers scouts_;
  IndexVector ages_;  // 0 marks a place for a new scout
  Index budget_ = 0, started_ = 0;
};

}  // namespace radonflow
