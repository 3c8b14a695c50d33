// The target's integral, by Meng and Wong's (1996) optimal bridge between its draws and those of an
// model q that was not fitted to them. With r = p / q, and s₁ and s₂ the shares of the two kinds,
//
//   Z = mean_q[r / (s₁ r + s₂ Z)] / mean_p[1 / (s₁ r + s₂ Z)].
#pragma once

#include "sampler/drawing.hpp"
#include "search/atlas.hpp"
#include "search/cascade.hpp"

namespace radonflow {

class Weighing {
 public:
  /// It adds at most this share to a run's gradients.
  static constexpr double share = 0.19;

  Weighing() = default;
  Weighing(Atlas atlas, const Harvest& harvest, const Target& target, const Budget& budget,
           Random random);

  /// Evaluates a batch of the atlas's draws. Returns false once more would not help.
  bool step(const Target& target, const Budget& budget, Random random);

  /// Nothing if the two kinds of draws overlap too little to tell.
  [[nodiscard]] std::optional<Estimate> log_integral() const;

  void persist(Archive& archive);

 private:
  struct Bridge {
    double log_value, variance, overlap;
    bool pairs_cancel;  // whether the terms of a pair of the atlas's draws err in opposite ways
  };
  [[nodiscard]] Bridge bridge() const;
  [[nodiscard]] Vector log_ratios_at(const Particles& x) const;
  void sharpen(const Particles& draws, bool has_modes, const Target& target, const Budget& budget,
               Random random);

  Atlas atlas_;
  std::optional<Cascade> cascade_;  // takes the place of the atlas, where it is the better model
  Vector pooled_, proposed_;        // log r at each kind of draw
  bool mirrors_ = true;  // whether the atlas's draws come in pairs z and −z, which cancels skewness
  Index chains_ = 0, most_proposals_ = 0, judged_ = 0;
};

}  // namespace radonflow
