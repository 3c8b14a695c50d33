// What is known of a target, as a mixture q = Σ w_k q_k. Each q_k is the image of N(0, I) under one
// region's map, and w_k is a rough value of that region's mass. If the target has symmetries, each
// stands for all its images.
#pragma once

#include "adaptation/region.hpp"
#include "search/log_weights.hpp"
#include "search/symmetry.hpp"

namespace radonflow {

/// log p − log N(0, I) at points in a map's coordinates. It is −∞ where p is undefined.
Vector log_ratios(const Particles& z);

/// Values of a coordinate that differ by so many of a region's widths belong to different modes.
constexpr double distinct_widths = 4;

struct Chart {
  Region region;
  double log_mass = 0;  ///< the median of log p − log q_k
  double spread = 0;    ///< of the same, as a robust standard deviation

  bool adjoins = false;  ///< whether it only continues another chart's region

  Chart() = default;

  /// Judged at the region's chains.
  explicit Chart(Region given);

  /// How far off `log_mass` may be.
  [[nodiscard]] double slack() const {
    return std::min(spread * std::min(spread, 3.0), 2 + region.chains.points.cols() / 4.0);
  }
  [[nodiscard]] Vector centre() const;

  /// Whether the region is Gaussian to many digits.
  [[nodiscard]] bool is_exact() const { return spread > 0 && spread < 1e-6; }

  /// A point just off the centre, from which a climb can measure the curvature there.
  [[nodiscard]] Matrix near_centre() const;

  /// A map that is far from its chains, as an ellipse is from a ring, overstates the mass, and
  /// would seem to explain everything. Its own draws show that, and then give the mass instead.
  /// Neither such a map nor one that fits its chains loosely is then allowed any tolerance.
  void verify(const Target& target, Random random);
  static constexpr Index verifying_cost = 64;

  void persist(Archive& archive);
};

/// How some points look to an atlas.
struct Reading {
  /// How much denser each is than any chart allows for, in nats. Negative if it is explained.
  Vector surprise;
  /// Whether it is explained, and lies among a chart's typical draws or further in.
  std::vector<bool> is_home;
  /// Whether a chart gives its density, however far out it is.
  std::vector<bool> is_predicted;
};

struct Atlas {
  std::vector<Chart> charts;
  Symmetry symmetry{};

  [[nodiscard]] Index size() const { return std::ssize(charts); }

  /// How many regions the charts stand for, and the centres of all or many of those.
  [[nodiscard]] Index regions() const;
  [[nodiscard]] Matrix centres() const;

  /// log w_k q_k(x), with a column for each chart.
  [[nodiscard]] Matrix log_terms(const MatrixView& points) const;

  /// log q / r, where r is a point's share among its images. It has that of p r as its model.
  [[nodiscard]] Vector log_cover(const MatrixView& points, const Matrix& log_terms) const;

  [[nodiscard]] Reading read(const MatrixView& points, const VectorView& log_density) const;

  /// log (p − q) and its score, or −∞ where that is lost in the charts' errors. Exact charts leave
  /// a mode in sight where it has only e⁻²⁵ of their density, far outside its own basin.
  [[nodiscard]] Particles deflated(Particles x) const;

  [[nodiscard]] Vector log_masses() const;
  [[nodiscard]] const Chart& heaviest() const;

  /// How often to visit each chart: mostly as its mass says, but that may be wrong.
  [[nodiscard]] Vector log_visits() const;

  /// Whether so much mass is too little to matter beside the charts'.
  [[nodiscard]] bool dwarfs(double log_mass) const;

  /// Each row through the map of the chart that owns it.
  [[nodiscard]] Particles to_target(const Particles& z, const IndexVector& owners) const;
  [[nodiscard]] Particles from_target(const Particles& x, const IndexVector& owners) const;

  /// The target at those images of `z`. Where a map overflows the density is zero.
  [[nodiscard]] Particles evaluated_at(const Target& target, const MatrixView& z,
                                       const IndexVector& owners) const;

  void persist(Archive& archive);
};

}  // namespace radonflow
