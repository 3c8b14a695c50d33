// How a method's error falls with the number of points n, beside that of independent draws.
#pragma once

#include <functional>
#include <vector>

#include "radonflow/targets.hpp"

namespace radonflow {

struct StudyOptions {
  /// At least three different ones.
  std::vector<Index> sizes{8, 16, 32, 64, 128, 256};
  Index repeats = 3;
  Seed seed = 0;
};

struct ErrorCurve {
  /// A row for each size, and a column for each repeat.
  Matrix errors;
  /// The least-squares line of the log of the mean error on log n. The slope's standard error comes
  /// from the residuals, so it grows with curvature as well as noise.
  double slope, intercept, slope_error;
};

/// A curve for each of the values that errors(n, seed) returns. Every call has a seed of its own.
std::vector<ErrorCurve> error_curves(const std::function<Vector(Index n, Seed seed)>& errors,
                                     const StudyOptions& = {});

struct Study {
  ErrorCurve optimised, random;
};

Study study(const std::function<Matrix(Index n, Seed seed)>& method,
            const targets::Distribution& target,
            const std::function<double(const MatrixView& points)>& measure,
            const StudyOptions& = {});

}  // namespace radonflow
