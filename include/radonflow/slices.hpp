// Slices: project the particles on directions θ, solve a 1-D problem along each, and lift the
// answers back,
//
//     p_i = θ·x_i,   a_i = θ·s_i,   v_i = Σ_θ θ u_θ(p_i).
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "radonflow/particles.hpp"
#include "radonflow/plane_rotation.hpp"
#include "radonflow/random.hpp"

namespace radonflow {

/// One direction's problem. `values` arrives holding each a_i and must leave holding u(p_i).
struct Slice {
  Index direction;
  std::span<const double> positions;
  std::span<double> values;
};

class Slices {
 public:
  void use_axes();

  /// d orthonormal directions, made of O(d log d) random plane rotations.
  void use_random_frame(Index dim, Random random);

  /// One direction, uniform on the sphere.
  void use_random_direction(Index dim, Random random);

  /// The rows of `directions`.
  void use(const MatrixView& directions);

  /// Calls `solve` for each direction, from several threads at once. Allocates only when the
  /// particles outgrow those of earlier calls. If `solve_has_threads`, long slices may come one at
  /// a time instead.
  void velocity(const Particles& particles, const std::function<void(Slice)>& solve,
                MatrixSpan velocity, bool solve_has_threads = false);

 private:
  void project(const MatrixView& rows, MatrixSpan projections) const;
  void lift(const MatrixView& projections, MatrixSpan rows) const;

  bool is_frame_ = true;
  std::vector<PlaneRotation> rotations_;
  std::vector<Index> order_;
  Matrix directions_;
  Vector scratch_;
};

}  // namespace radonflow
