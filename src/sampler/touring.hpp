// Draws from a target with several regions. Chains tour them in ever longer windows, and the atlas
// is refitted after each, until one's draws meet the goal. The draws' errors come from the
// differences between chains, so regions whose shares are not settled cannot pass.
#pragma once

#include "sampler/drawing.hpp"
#include "search/tour.hpp"

namespace radonflow {

class Touring {
 public:
  Touring() = default;
  Touring(Found found, const Settings& settings, const Budget& budget, Random random);

  /// A part of one transition, or the end of a window. Returns the draws once there are enough.
  /// They are in the target's own coordinates.
  std::optional<Harvest> step(const Target& target, const Budget& budget, Random random);

  [[nodiscard]] const Tour& tour() const { return tour_; }
  void persist(Archive& archive);

 private:
  // Chains first stay in their regions, then learn the masses, and then are kept.
  static constexpr Index first_hopping_window = 1, first_kept_window = 3;

  void start_window(Index length);
  void extend(Index length);
  bool advance(const Target& target, const Budget& budget, Random random);
  bool end_window(const Target& target, const Budget& budget, Random random);
  void judge_flips();
  double judge(const Target& target);
  Harvest harvest(const Target& target, const Budget& budget, Random random);

  Tour tour_;
  Goal goal_{};
  Index regions_ = 0;
  bool is_crowded_ = false;
  bool renews_ = false;
  Trace trace_;
  Index windows_ = 0, length_ = 0, kept_length_ = 0;
  bool is_tuning_ = false;  // after the atlas was refitted to draws that fell far short
  Index mirror_ = -1;       // the next flip, or −1 before the glide
  Index gradients_ = 0, flipped_ = 0, renewed_ = 0;  // in this window
  Harvest harvest_;
};

}  // namespace radonflow
