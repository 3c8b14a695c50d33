#include <algorithm>
#include <cmath>
#include <numbers>

#include "backend/products.hpp"
#include "backend/threads.hpp"
#include "core/checks.hpp"
#include "core/quadrature.hpp"
#include "radon/constants.hpp"
#include "radon/shear.hpp"
#include "radonflow/measures.hpp"

namespace radonflow::radon {
namespace {

using std::numbers::pi;

/// The mean over directions of |∫ g(p) e^(−iσp) dp|² at each frequency σ. With `less_mass`, as if
/// ∫ g were exactly zero.
Vector power_spectrum(const Sinogram& sinogram, const Vector& frequencies, bool less_mass) {
  const Index n_offsets = sinogram.values.cols();
  Matrix waves(2 * frequencies.size(), n_offsets);
  for (Index k = 0; k < frequencies.size(); ++k) {
    for (Index j = 0; j < n_offsets; ++j) {
      const double half_phase = frequencies[k] * sinogram.spacing * (j - (n_offsets - 1) / 2.0) / 2;
      const double sine = std::sin(half_phase);
      waves(2 * k, j) = (less_mass ? 0 : 1) - 2 * sine * sine;
      waves(2 * k + 1, j) = 2 * sine * std::cos(half_phase);
    }
  }
  const Matrix parts =
      sinogram.spacing * backend::product(waves, backend::transposed(sinogram.values));
  const Eigen::Map<const Matrix> pairs(parts.data(), frequencies.size(), 2 * parts.cols());
  return pairs.rowwise().squaredNorm() / parts.cols();
}

}  // namespace

double sobolev_norm(const Sinogram& sinogram, double s, double t) {
  const Index dim = require_sinogram(sinogram).cols();
  require(std::isfinite(s) && std::isfinite(t), "s and t must be finite");
  require(t > -1.5, "t is too low: it must exceed −d/2 − 1 for a grid, and −3/2 for a sinogram");
  const bool less_mass = t <= -0.5;
  require(!less_mass || sinogram.values.rowwise().sum().cwiseAbs().maxCoeff() <=
                            1e-6 * sinogram.values.cwiseAbs().rowwise().sum().maxCoeff(),
          "the norm is infinite: at so low a t the function must integrate to zero");

  // Panels hold at most three periods of the spectrum, and halve towards the weight's pole.
  const double extent = sinogram.spacing * sinogram.values.cols();
  const double lowest = 1e-4 * std::min(1.0, 1 / extent);
  std::vector<double> edges{pi / sinogram.spacing};
  while (edges.back() > lowest)
    edges.push_back(std::max(edges.back() / 2, edges.back() - 6 * pi / extent));
  const auto weight = [=](double sigma) {
    return std::exp(2 * t * std::log(sigma) + 2 * (s - t) * std::log(std::hypot(1, sigma)));
  };
  const GaussLegendre rule(14);
  Vector integrals(edges.size());
  backend::parallel_for(integrals.size(), 3.0 * sinogram.values.size(), [&](Index k) {
    if (k + 1 < integrals.size()) {
      const double width = edges[k] - edges[k + 1];
      const Vector sigmas = edges[k + 1] + width * rule.nodes.array();
      const Vector weights = width * rule.weights.cwiseProduct(sigmas.unaryExpr(weight));
      integrals[k] = weights.dot(power_spectrum(sinogram, sigmas, less_mass));
    } else {  // below the last edge, the integrand is a power of σ
      const double power = power_spectrum(sinogram, Vector::Constant(1, edges[k]), less_mass)[0];
      integrals[k] = power * weight(edges[k]) * edges[k] / (2 * t + (less_mass ? 3 : 1));
    }
  });
  require(integrals.allFinite(), "the norm overflows");
  return std::exp(log_inversion_constant(dim) / 2) * std::sqrt(integrals.sum() / pi);
}

double sobolev_norm(const Grid& grid, double s, double t) {
  const double gain = (static_cast<double>(grid.shape.size()) - 1) / 2;
  return sobolev_norm(transform(grid), s + gain, t + gain);
}

// By the isometry its square is C_d times the mean of ∫(F_θ − G_θ)² dp. The squared energy distance
// is 2 c_d times that mean, with c_d = √π Γ((d + 1)/2) / Γ(d/2).
double sobolev_distance(const MatrixView& x, const MatrixView& y, const Vector& x_weights,
                        const Vector& y_weights) {
  const double energy = energy_distance(x, y, {.x_weights = x_weights, .y_weights = y_weights});
  const double dim = x.cols();
  const double log_slicing =
      std::log(4 * pi) / 2 + std::lgamma((dim + 1) / 2) - std::lgamma(dim / 2);
  const double factor = std::exp((log_inversion_constant(dim) - log_slicing) / 2);
  require(factor > 1e-290, "the norm underflows in ", dim,
          " dimensions. Use energy_distance, a multiple of it");
  return factor * energy;
}

}  // namespace radonflow::radon
