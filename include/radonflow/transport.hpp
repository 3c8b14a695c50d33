// Wasserstein distances. With weights a and b that sum to 1,
//
//   W_p^p  = min Σ γ_ij |x_i − y_j|^p over plans γ ≥ 0 with row sums a and column sums b,
//   SW_p^p = the mean over unit directions θ of W_p^p between θ·x and θ·y.
//
// Weights are rescaled to sum to 1, and empty ones are equal. Moving less than 1e-15 of the mass
// counts as their rounding error, and costs nothing.
#pragma once

#include "radonflow/estimate.hpp"
#include "radonflow/random.hpp"
#include "radonflow/target.hpp"

namespace radonflow {

struct SlicedOptions {
  /// At least 1, and may be infinite.
  double p = 2;
  Index n_directions = 256;
  /// One in each row, of any length, in place of random ones.
  Matrix directions{};
  Seed seed = 0;
  Vector x_weights{}, y_weights{};
};

double sliced_wasserstein(const MatrixView& x, const MatrixView& y, const SlicedOptions& = {});
/// With the standard error that comes from the choice of directions.
Estimate sliced_wasserstein_estimate(const MatrixView& x, const MatrixView& y,
                                     const SlicedOptions& = {});

/// To a Gaussian target, whose projections are used exactly.
double sliced_wasserstein(const MatrixView& x, const Target& y, const SlicedOptions& = {});
Estimate sliced_wasserstein_estimate(const MatrixView& x, const Target& y,
                                     const SlicedOptions& = {});

struct TransportOptions {
  /// At least 1. Only `wasserstein` in one dimension takes infinity.
  double p = 2;
  Vector x_weights{}, y_weights{};
};

/// An optimal plan with its proof: u_i + v_j ≤ |x_i − y_j|^p for every pair, so no plan costs less
/// than Σ a_i u_i + Σ b_j v_j, and the p-th root of that is within 1e-9 of `distance`, relatively.
struct Transport {
  double distance;
  /// masses[k] moves from x.row(sources[k]) to y.row(destinations[k]).
  IndexVector sources, destinations;
  Vector masses;
  /// u and v.
  Vector x_potentials, y_potentials;
};

/// Needs 8 bytes for each pair of points. Throws `std::runtime_error` if it has no proof.
Transport optimal_transport(const MatrixView& x, const MatrixView& y, const TransportOptions& = {});

/// The distance of `optimal_transport`. In one dimension it only sorts.
double wasserstein(const MatrixView& x, const MatrixView& y, const TransportOptions& = {});

/// To a Gaussian target in one dimension.
double wasserstein(const MatrixView& x, const Target& y, const TransportOptions& = {});

/// d_H = 2 (Σ (√a_i − √b_i)²)^½ between two weightings of the same points, from 0 to 2√2.
double hellinger(const VectorView& a, const VectorView& b);

/// 4 arcsin(d_H / 4), the length of the shortest path through weightings, from 0 to π.
double spherical_hellinger(const VectorView& a, const VectorView& b);

}  // namespace radonflow
