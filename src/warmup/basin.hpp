// An ensemble of Hamiltonian chains in one basin of the target, with coordinates of its own.
//
//   approaching  Each chain finds its own step size, and falls towards the bulk.
//   settling     Ever longer windows refit the coordinates, until the chains mix within one.
//   pooling      Coordinates are fixed, and draws are kept.
#pragma once

#include "warmup/coordinates.hpp"
#include "warmup/hamiltonian.hpp"
#include "warmup/trace.hpp"

namespace radonflow {

class Basin {
 public:
  static constexpr Index chain_count = 64;
  enum class Phase { approaching, settling, settled, pooling };

  Basin() = default;
  /// `chains` are in the target's coordinates.
  Basin(const Particles& chains, Coordinates coordinates);

  /// Where chains lie in several basins, which one the ensemble stays in.
  enum class Home { highest, fullest };

  /// Among several, an ensemble must not follow a few chains to a higher neighbour.
  static Home home_among(size_t basins) { return basins == 1 ? Home::highest : Home::fullest; }

  /// One transition of every chain.
  void step(const Target& target, Home home, Random random);

  /// Starts an empty pool, from `chains` copies of those chains that `is_inside` allows.
  void start_pool(Index chains, Index most_rows, const std::vector<bool>& is_inside);

  /// Goes back to settling with shorter steps. Returns false if they are already the shortest.
  bool take_more_care();

  /// Whether divergences have forced shorter steps more than once.
  [[nodiscard]] bool has_stubborn_divergences() const { return rejection_goal_ < 0.02; }

  void stop_settling() { phase_ = Phase::settled; }

  [[nodiscard]] Phase phase() const { return phase_; }
  [[nodiscard]] bool mixed() const { return mixed_; }
  [[nodiscard]] const Coordinates& coordinates() const { return coordinates_; }
  [[nodiscard]] const Particles& chains() const { return chains_; }  ///< in `coordinates()`
  [[nodiscard]] const Trace& trace() const { return trace_; }        ///< likewise
  [[nodiscard]] double step_size() const { return step_size_; }

  /// The shares of trajectories that met a wall and that diverged, in this window or pool.
  [[nodiscard]] double wall_rate() const;
  [[nodiscard]] double divergence_rate() const;

  /// Where chains stood when they were found to lie in other basins.
  [[nodiscard]] const Matrix& strays() const { return strays_; }

  void persist(Archive& archive);

 private:
  void approach(const Target& target, Random random);
  void cruise(const Target& target, Random random);
  void end_window(const Target& target, Home home);
  void start_window(Index length);
  [[nodiscard]] std::vector<bool> near_the_rest(const Vector& log_density) const;
  void leave_out_other_basins(const Target& target, const Particles& means, Home home,
                              std::vector<bool>& kept);
  void refit(const std::vector<bool>& kept);
  void replace_chains(const std::vector<bool>& kept, Index count);

  Phase phase_ = Phase::approaching;
  Coordinates coordinates_;
  Particles chains_;
  Trace trace_;
  Hamiltonian hamiltonian_;
  Matrix strays_;

  Vector own_step_sizes_;
  double step_size_ = 0.5, duration_ = 1.5, rejection_goal_ = 0.2, typical_time_ = 1;
  double best_level_ = -HUGE_VAL;  // the highest median log density so far
  Index window_length_ = 0, windows_ = 0, flat_rounds_ = 0, burn_in_ = 0;
  Index trajectories_ = 0, diverged_ = 0, wall_hits_ = 0, undefined_ = 0;
  bool mixed_ = false, walled_ = false;
};

}  // namespace radonflow
