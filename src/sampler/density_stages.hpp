// From nothing but log densities to a pool of draws. Each stage asks for points, and is told their
// log densities.
//
//   anneal    Tempered importance sampling learns a proposal, from the prior or a wide Gaussian.
//   follow    A point that it does not explain, such as a row of `init`, gets a run of its own.
//             Where there are many modes, the whole run is repeated until it finds no more.
//   reweight  Fresh draws of the frozen proposal are weighed, until they are worth enough.
//   walk      If their weights stay uneven, Markov chains draw in the proposal's coordinates.
#pragma once

#include "sampler/walking.hpp"

namespace radonflow {

class DensityStages {
 public:
  DensityStages() = default;

  /// `marks` are the user's points, each of which may lie in a region of its own.
  DensityStages(Path path, Calls marks, bool has_prior)
      : annealing_(std::move(path), marks, has_prior), marks_(std::move(marks)) {}

  [[nodiscard]] Matrix ask(const DensityTask& task, Random random);

  /// Returns whether more calls would help.
  bool tell(const Calls& calls, const DensityTask& task, Random random);

  /// The best draws so far, with any doubt about them, and if there is none their log integral.
  [[nodiscard]] std::pair<Harvest, std::optional<Estimate>> conclude(const DensityTask& task);

  [[nodiscard]] const Annealing& annealing() const { return annealing_; }
  [[nodiscard]] bool is_walking() const { return walking_.has_value(); }

  /// Whether it asks for a move of each chain. Of any other request, the first rows would do.
  [[nodiscard]] bool moves_chains() const {
    return walking_ || (following_ ? *following_ : annealing_).is_walking();
  }
  [[nodiscard]] const char* activity() const;

  void persist(Archive& archive);

 private:
  bool reweight(const Calls& calls, const DensityTask& task, Random random);
  bool walk(const Calls& calls, const DensityTask& task, Random random);

  /// The earlier points that the proposal does not explain, if they hold over `least_mass`.
  [[nodiscard]] Calls missed(double least_mass) const;

  /// Returns the leads that remain.
  Calls follow_best(Calls leads);
  void end_following(const DensityTask& task, Random random);

  Annealing annealing_;
  Calls marks_;  // those not yet followed
  std::optional<Annealing> following_;
  Index searched_modes_ = 0, vain_leads_ = 0, unsettled_walks_ = 0;
  Reweighting reweighting_;
  std::optional<Walking> walking_;
};

}  // namespace radonflow
