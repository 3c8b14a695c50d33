// Kernel distances: MMD, the kernel Stein discrepancy and the energy distance.
//
// Each plain function returns the distance between the weighted sets as they are. An unbiased
// square leaves out each point's pair with itself, so that its mean over independent draws is the
// squared distance between their distributions; it may be negative. A gradient is that of the
// square, in x, at a fixed bandwidth.
#pragma once

#include "radonflow/discrepancy.hpp"

namespace radonflow {

/// Weights are rescaled to sum to 1, and empty ones are equal.
struct MeasureOptions {
  /// By default Gaussian for MMD and IMQ for KSD; the energy distance takes none. A missing
  /// bandwidth is the `typical_distance` of both sets together, of the target for MMD to a target,
  /// or of x for KSD.
  std::optional<Kernel> kernel{};
  Vector x_weights{}, y_weights{};
};

/// The kernel of MMD between two sets, with its bandwidth.
Kernel mmd_kernel(const MatrixView& x, const MatrixView& y, const MeasureOptions& = {});

double mmd(const MatrixView& x, const MatrixView& y, const MeasureOptions& = {});
double mmd_squared_unbiased(const MatrixView& x, const MatrixView& y, const MeasureOptions& = {});
Matrix mmd_squared_gradient(const MatrixView& x, const MatrixView& y, const MeasureOptions& = {});

/// To a target that `has_closed_form`.
double mmd(const MatrixView& x, const Target& y, const MeasureOptions& = {});
double mmd_squared_unbiased(const MatrixView& x, const Target& y, const MeasureOptions& = {});
Matrix mmd_squared_gradient(const MatrixView& x, const Target& y, const MeasureOptions& = {});

/// (2 E|X − Y| − E|X − X′| − E|Y − Y′|)^½
double energy_distance(const MatrixView& x, const MatrixView& y, const MeasureOptions& = {});
double energy_squared_unbiased(const MatrixView& x, const MatrixView& y,
                               const MeasureOptions& = {});
Matrix energy_squared_gradient(const MatrixView& x, const MatrixView& y,
                               const MeasureOptions& = {});

/// To a Gaussian or a mixture of them.
double energy_distance(const MatrixView& x, const Target& y, const MeasureOptions& = {});
double energy_squared_unbiased(const MatrixView& x, const Target& y, const MeasureOptions& = {});
Matrix energy_squared_gradient(const MatrixView& x, const Target& y, const MeasureOptions& = {});

double ksd(const MatrixView& x, const MatrixView& scores, const MeasureOptions& = {});
double ksd_squared_unbiased(const MatrixView& x, const MatrixView& scores,
                            const MeasureOptions& = {});

double ksd(const MatrixView& x, const Target& target, const MeasureOptions& = {});
double ksd_squared_unbiased(const MatrixView& x, const Target& target, const MeasureOptions& = {});
Matrix ksd_squared_gradient(const MatrixView& x, const Target& target, const MeasureOptions& = {});

}  // namespace radonflow
