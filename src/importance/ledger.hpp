// Every point that was evaluated on the way from a Gaussian g to the target p, as a sample of
// g^(1−β) p^β for any β. A point's weight is that density over Σ n_t r_t, where round t took n_t
// points from the normalised r_t: a proposal (Cornuet et al., 2012), or by Markov chains a tempered
// target (Karamanis and Seljak's persistent sampling). Later proposals were fitted to earlier
// points, so these weights are biased. They guide the fits, and give no converged answer.
#pragma once

#include "importance/proposal.hpp"

namespace radonflow {

/// Points with the target's log density.
struct Calls {
  Matrix points;
  Vector log_density;

  [[nodiscard]] Index size() const { return points.rows(); }
  [[nodiscard]] Calls rows(const std::vector<Index>& chosen) const {
    return {points(chosen, Eigen::indexing::all), log_density(chosen)};
  }
  /// Those of nonzero density.
  [[nodiscard]] Calls sound() const;
  [[nodiscard]] Index sound_count() const { return log_density.array().isFinite().count(); }
  void append(const Calls& more);

  void persist(Archive& archive) {
    archive("points", points);
    archive("log_density", log_density);
  }
};

/// The densities g^(1−β) p^β, where g has independent normal coordinates.
struct Path {
  Vector centre, scale;

  [[nodiscard]] Matrix standardised(const MatrixView& points) const {
    return (points.rowwise() - centre.transpose()) * scale.cwiseInverse().asDiagonal();
  }
  [[nodiscard]] Vector log_start(const MatrixView& points) const {
    return -standardised(points).rowwise().squaredNorm() / 2;
  }
  [[nodiscard]] Vector log_density(const Calls& calls, double beta) const;

  void persist(Archive& archive) {
    archive("centre", centre);
    archive("scale", scale);
  }
};

class Ledger {
 public:
  Ledger() = default;
  explicit Ledger(Path path) : path_(std::move(path)) {}

  void add_draws(const Calls& calls, const Proposal& proposal);
  void add_chains(const Calls& calls, double beta);

  [[nodiscard]] const Calls& calls() const { return calls_; }
  [[nodiscard]] const Path& path() const { return path_; }

  /// log Σ n r: how thickly points lie around each.
  [[nodiscard]] const Vector& log_sampling() const { return log_sampling_; }

  /// Their sum estimates the integral of the tempered density.
  [[nodiscard]] Vector log_weights(double beta) const {
    return path_.log_density(calls_, beta) - log_sampling_;
  }

  /// Weights that sum to 1, of which none is over `greatest_share` unless all nonzero ones are
  /// equal.
  /// The second vector is the log of each over the density, and is finite where that is zero too.
  [[nodiscard]] std::pair<Vector, Vector> capped_weights(double beta, double greatest_share) const;

  /// The highest from `beta` to 1 at which the weights keep this effective size.
  [[nodiscard]] double next_beta(double beta, double size) const;

  /// Drops the points that count for nothing from `beta` on, and that `proposal` has left behind.
  void forget_before(double beta, const Proposal& proposal);

  void persist(Archive& archive);

 private:
  struct Round {
    Proposal proposal;  // none for chains
    double beta = 0, log_factor = 0;

    /// log n r
    [[nodiscard]] Vector log_rate(const Calls& calls, const Path& path) const;
    void persist(Archive& archive);
  };
  void add(const Calls& calls, Round round);

  Path path_;
  Calls calls_;
  Vector log_sampling_;
  std::vector<Round> rounds_;  // those that still reach where new points fall
};

}  // namespace radonflow
