// The warm-up: ensembles of Hamiltonian chains explore the target and then fill a pool of draws.
// The pool gives a flow its coordinates, its starting particles and an independent check.
#pragma once

#include "warmup/exploration.hpp"
#include "warmup/pooling.hpp"
#include "warmup/walls.hpp"

namespace radonflow {

class WarmUp {
 public:
  WarmUp() = default;

  /// If it `seeks_walls` and finds some, the pool's coordinates and scores are of no use to a flow.
  WarmUp(const Particles& starts, Index n_particles, bool seeks_walls)
      : n_particles_(n_particles), seeks_walls_(seeks_walls), exploration_(starts) {}

  /// One transition or climbing step. Returns the pool once it is full.
  std::optional<Pool> step(const Target& target, Index gradients_so_far, Random random);

  [[nodiscard]] const char* activity() const {
    return exploring_ ? exploration_.activity() : "pooling draws";
  }
  [[nodiscard]] Particles current_points(const Target& target) const;
  [[nodiscard]] Particles regions(const Target& target) const;  ///< the chains of every basin
  [[nodiscard]] double step_size() const { return active_basin().step_size(); }

  void persist(Archive& archive);

 private:
  void seek_walls(const Target& target);
  std::optional<Pool> advance(const Target& target, Index gradients_so_far, Random random);
  [[nodiscard]] const Basin& active_basin() const {
    return exploring_ ? exploration_.basins().back() : pooling_.active_basin();
  }

  Index n_particles_ = 0;
  bool seeks_walls_ = false, exploring_ = true;
  Box box_;
  Exploration exploration_;
  Pooling pooling_;
};

}  // namespace radonflow
