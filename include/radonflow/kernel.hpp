// Radial kernels, as functions of the distance r and the bandwidth b, and rules that choose b.
#pragma once

#include <optional>

#include "radonflow/arrays.hpp"

namespace radonflow {

struct Kernel {
  enum class Family { gaussian, laplace, imq, matern, distance };

  Family family = Family::gaussian;
  /// Without one, each method picks it by a rule that follows the data's scale.
  std::optional<double> bandwidth;
  /// β of the IMQ kernel, or ν of the Matérn kernel.
  double order = 0;

  /// This kernel, with `fallback` as its bandwidth unless it has one.
  [[nodiscard]] Kernel or_bandwidth(double fallback) const;

  /// Whether it has two derivatives at r = 0, as a Stein discrepancy needs.
  [[nodiscard]] bool is_smooth() const;

  bool operator==(const Kernel&) const = default;
};

/// exp(−r²/2b²)
struct GaussianKernel : Kernel {
  explicit GaussianKernel(std::optional<double> bandwidth = {});
};

/// exp(−r/b)
struct LaplaceKernel : Kernel {
  explicit LaplaceKernel(std::optional<double> bandwidth = {});
};

/// (1 + r²/b²)^−β, the inverse multiquadric.
struct IMQKernel : Kernel {
  explicit IMQKernel(std::optional<double> bandwidth = {}, double beta = 0.5);
};

/// 2^(1−ν)/Γ(ν) · a^ν K_ν(a) with a = √(2ν)·r/b. The orders ½, 1½, 2½ and ∞ are the fast ones.
struct MaternKernel : Kernel {
  explicit MaternKernel(std::optional<double> bandwidth = {}, double nu = 1.5);
};

/// −r, whose MMD is the energy distance.
struct DistanceKernel : Kernel {
  DistanceKernel() : Kernel{Family::distance, 1.0} {}
};

/// The exact median of the distances between distinct rows, in O(n²d) time and O(nd) memory.
/// Zero for a single row.
double median_distance(const MatrixView& points);

/// The root mean square of the distances between distinct rows, in O(nd) time.
double rms_distance(const MatrixView& points);

/// The bandwidth of measures whose kernel has none: the median distance among at most 512 rows,
/// spread evenly by weight along a fixed direction, so that the order of rows does not matter.
/// Always positive: where most rows coincide it is their root mean square distance, or else 1.
double typical_distance(const MatrixView& points, const VectorView& weights = Vector());

}  // namespace radonflow
