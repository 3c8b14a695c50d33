// Fills a pool of draws from each basin in turn, until it is worth several times the particles.
#pragma once

#include "warmup/cells.hpp"
#include "warmup/reference.hpp"

namespace radonflow {

inline constexpr const char* wall_obstacle = "the density has a wall, where flows are biased";

struct Pool {
  Particles draws;  ///< in the target's coordinates, with weights of either sign
  Matrix columns;   ///< what is judged of each draw: see `judged_columns`
  Reference reference;
  Coordinates coordinates;  ///< of the heaviest basin
  std::string obstacle;     ///< why a flow is sure to be worse than the pool, if it is
  std::string doubt;        ///< why the pool cannot be trusted, if it cannot
};

/// The constrained values of each particle, or at most a few thousand of them, and its log density.
Matrix judged_columns(const Target& target, const Particles& particles);

class Pooling {
 public:
  Pooling() = default;
  Pooling(std::vector<Basin> basins, Index n_particles, std::string doubt);

  /// One transition. Returns the pool once it is full.
  std::optional<Pool> step(const Target& target, bool out_of_time, Random random);

  [[nodiscard]] const Basin& active_basin() const { return basins_[active_]; }
  [[nodiscard]] const std::vector<Basin>& basins() const { return basins_; }
  void persist(Archive& archive);

 private:
  void start_pool(Index basin);
  bool fill_pool(const Target& target, bool out_of_time, Random random);
  double weigh_pool(const Target& target);
  Pool gather(const Target& target, Random random);
  [[nodiscard]] double size_goal() const;

  std::vector<Basin> basins_;
  Cells cells_;
  Index n_particles_ = 0, active_ = 0, planned_transitions_ = 0;
  std::vector<Matrix> columns_, weights_;  // of each basin's pool. Empty weights are plain
  Reference reference_;                    // of the latest
  std::string doubt_;
};

}  // namespace radonflow
