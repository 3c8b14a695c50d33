#pragma once

#include <cstddef>
#include <cstdint>

namespace radonflow::backend {

struct TransportLoops {
  /// Columns whose numbers are equal modulo this form a class.
  static constexpr std::ptrdiff_t classes = 8;
  /// Doubles hold whole numbers exactly up to 8 times this, which leaves room for potentials.
  static constexpr double largest_cost = 0x1p50;

  /// The smallest reduced costs found so far, and where.
  struct Minima {
    double* values;
    std::int64_t* places;
  };

  /// Σ masses_i |scale · (a_i − b_i)|^p, where null masses are ones.
  double (*power_sum)(const double* a, const double* b, const double* masses, std::ptrdiff_t count,
                      double scale, double p);

  /// Replaces each squared distance r² by min(scale · r², 1)^(p/2) · largest_cost, rounded down.
  void (*make_costs)(double* squares, std::ptrdiff_t count, double scale, double p);

  /// Scans the reduced costs, costs_j − u − v_j, of one row from column `start` round to it again.
  /// Sets the minimum of each class, and lowers the minimum of each column. `count` and `start`
  /// are multiples of `classes`.
  void (*price)(const double* costs, std::ptrdiff_t count, std::ptrdiff_t start, std::ptrdiff_t row,
                double u, const double* v, Minima of_classes, Minima of_columns);
};

}  // namespace radonflow::backend
