// A value's normal score is Φ⁻¹ of the share of its column that lies below it, ties counting half.
#pragma once

#include "balancing/counts.hpp"

namespace radonflow::balancing {

class NormalScores {
 public:
  NormalScores() = default;
  explicit NormalScores(const Levels& levels);

  [[nodiscard]] Vector of(const Vector& values) const;

 private:
  std::vector<double> knots_, scores_;  // the scores between the knots lie on straight lines
};

}  // namespace radonflow::balancing
