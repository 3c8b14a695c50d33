// A normalised density q that is cheap to draw from: a mixture of the images of z under several
// maps. z is mostly N(0, I), but is sometimes stretched in one coordinate or in all, so that q has
// heavier tails than what it was fitted to (Hesterberg's defensive mixture, 1995).
#pragma once

#include "importance/autoregression.hpp"
#include "radonflow/random.hpp"

namespace radonflow {

struct Proposal {
  std::vector<Autoregression> maps;
  Vector log_shares;
  Vector ladder;  ///< the shares of z that are stretched or shrunk in all coordinates, if any are
  bool has_prior = false;  ///< see `Target::has_normal_prior`

  Proposal() = default;
  Proposal(Autoregression map, bool has_prior)
      : maps{std::move(map)}, log_shares(Vector::Zero(1)), has_prior(has_prior) {}

  /// Splits the weighted points while that pays, from scratch and from these maps' parts, and
  /// keeps the better.
  [[nodiscard]] Proposal refitted(const MatrixView& points, const Vector& weights) const;

  /// Adjusts each map to its share of the density. See `Autoregression::refine`.
  void refine(const MatrixView& points, const Vector& weights, const Vector& log_measure);

  /// How many of the maps have their weighted points to themselves, or 1.
  [[nodiscard]] Index separate_maps(const MatrixView& points, const Vector& weights) const;

  /// Gives `share` of the draws to this volume around `point`, in the shape of the nearest map.
  void patch(const MatrixView& point, double log_volume, double share);

  /// Gives `share` of the draws to all maps alike.
  void even_out(double share);

  [[nodiscard]] Index size() const { return std::ssize(maps); }
  [[nodiscard]] Index dim() const { return maps[0].dim(); }

  /// Gives `share` of the draws to the maps of `other`.
  void adopt(const Proposal& other, double share);

  /// The rows of each group of estimates are a Latin hypercube, and independent of the others.
  [[nodiscard]] Matrix draw(Index count, Random random) const;

  /// A proposal for each row that is reversible for q: Gibbs draws of its map and stretch, and then
  /// the Crank–Nicolson move √(1 − s²) z + s ξ (Cotter et al., 2013). Some leave by another map.
  [[nodiscard]] Matrix move(const MatrixView& points, const VectorView& steps, Random random) const;

  /// log (share × density), with a column for each map.
  [[nodiscard]] Matrix log_terms(const MatrixView& points) const;
  [[nodiscard]] Vector log_density(const MatrixView& points) const;

  void persist(Archive& archive) {
    archive("maps", maps);
    archive("log_shares", log_shares);
    archive("ladder", ladder);
    archive("has_prior", has_prior);
  }

 private:
  /// A row for each stretch of z.
  [[nodiscard]] Matrix widths(Index map) const;
  [[nodiscard]] Vector log_stretch_shares() const;
  [[nodiscard]] Matrix stretch_terms(const MatrixView& z, Index map) const;
  void fit_ladder(const MatrixView& points, const Vector& weights);
  [[nodiscard]] Matrix shares_of_maps(const MatrixView& points) const;
  [[nodiscard]] Matrix to_target(Matrix z, const IndexVector& owners,
                                 const IndexVector& stretches) const;
};

}  // namespace radonflow
