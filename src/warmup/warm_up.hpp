// The warm-up: ensembles of Hamiltonian chains find the bulk, scouts look for other modes, and the
// chains then fill a pool of draws. The pool gives a flow its coordinates, its starting particles
// and an independent check.
#pragma once

#include "warmup/cells.hpp"
#include "warmup/reference.hpp"
#include "warmup/scouts.hpp"
#include "warmup/walls.hpp"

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

/// `count` starting points of non-zero density, from `init` if it has rows.
Particles find_starts(const Target& target, const Matrix& init, Index count, Random random);

class WarmUp {
 public:
  static constexpr Index chain_count = 64;

  WarmUp() = default;
  /// If it `seeks_walls` and finds some, the pool's coordinates and scores are of no use to a flow.
  WarmUp(const Particles& starts, Index n_particles, bool seeks_walls);

  /// One transition or climbing step. Returns the pool once it is full.
  std::optional<Pool> step(const Target& target, Index gradients_so_far, Random random);

  [[nodiscard]] const char* activity() const;
  [[nodiscard]] Particles current_points(const Target& target) const;
  [[nodiscard]] double step_size() const { return basins_[active_].step_size(); }

  void persist(Archive& archive);

 private:
  enum class Stage { settling, scouting, pooling };

  void start(const Particles& starts);
  void seek_walls(const Target& target);
  std::optional<Pool> advance(const Target& target, Index gradients_so_far, Random random);
  void settle(const Target& target, bool out_of_time, Random random);
  [[nodiscard]] bool newest_is_a_dead_end() const;
  void scout(const Target& target, Random random);
  void start_pooling();
  void start_pool(Index basin);
  bool fill_pool(const Target& target, bool out_of_time, Random random);
  double weigh_pool(const Target& target);
  Pool gather(const Target& target, Random random);
  [[nodiscard]] double size_goal() const;

  Stage stage_ = Stage::settling;
  Index n_particles_ = 0;
  bool seeks_walls_ = false;
  Box box_;
  Matrix starts_;
  std::vector<Basin> basins_;
  Index active_ = 0, dead_ends_ = 0;
  Scouts scouts_;
  Cells cells_;
  Index planned_transitions_ = 0;
  std::vector<Matrix> columns_, weights_;  // of each basin's pool
  Reference reference_;                    // of the latest
  std::string doubt_;
};

}  // namespace radonflow
