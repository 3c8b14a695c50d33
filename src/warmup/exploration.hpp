// Finds the target's basins. One ensemble of chains settles from the starting points, scouts look
// for other summits, and each new one gets an ensemble of its own.
#pragma once

#include "warmup/cells.hpp"
#include "warmup/scouts.hpp"

namespace radonflow {

class Exploration {
 public:
  Exploration() = default;
  explicit Exploration(const Particles& starts);

  /// One transition or climbing step. Returns whether more remain.
  bool step(const Target& target, bool out_of_time, Random random);

  /// The last one is still settling, unless the scouts are out.
  [[nodiscard]] const std::vector<Basin>& basins() const { return basins_; }
  [[nodiscard]] const char* activity() const;

  /// The basins that hold any mass.
  [[nodiscard]] std::vector<Basin> heavy_basins() const;

  /// Why they may not cover the target, if there is a reason.
  [[nodiscard]] const std::string& doubt() const { return doubt_; }

  void persist(Archive& archive);

 private:
  void settle(const Target& target, bool out_of_time, Random random);
  void scout(const Target& target, Random random);
  [[nodiscard]] bool newest_is_a_dead_end() const;
  [[nodiscard]] double best_log_mass() const;

  Matrix starts_;
  std::vector<Basin> basins_;
  Scouts scouts_;
  Cells cells_;
  bool scouting_ = false;
  Index dead_ends_ = 0;
  std::string doubt_;
};

}  // namespace radonflow
