#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>

#include "backend/products.hpp"
#include "backend/threads.hpp"
#include "base/quadrature.hpp"
#include "core/checks.hpp"
#include "radon/grids.hpp"
#include "radonflow/measures.hpp"

namespace radonflow::radon {
namespace {

using std::numbers::pi;

/// A sinogram's even and odd parts, with a row for each offset p ≥ 0. They halve its transform.
class Folded {
 public:
  explicit Folded(const Sinogram& sinogram)
      : spacing_(sinogram.spacing), first_(sinogram.values.cols() % 2 == 0 ? 0.5 : 0) {
    const Index half = (sinogram.values.cols() + 1) / 2;
    const Matrix above = sinogram.values.rightCols(half).transpose();
    const Matrix below = sinogram.values.leftCols(half).rowwise().reverse().transpose();
    even_ = spacing_ * (above + below);
    odd_ = spacing_ * (above - below);
    if (first_ == 0) even_.row(0) /= 2;
  }

  /// The mean over directions of |∫ g(p) e^(−iσp) dp|² at each frequency σ. With `less_mass`, as if
  /// ∫ g were exactly zero.
  [[nodiscard]] Vector power_spectrum(const Vector& frequencies, bool less_mass) const {
    Matrix cosines(frequencies.size(), even_.rows()), sines(cosines.rows(), cosines.cols());
    for (Index k = 0; k < frequencies.size(); ++k) {
      const double angle = frequencies[k] * spacing_ / 2;
      const std::complex<double> step = std::polar(1.0, angle);
      std::complex<double> half;  // e^(iσp/2), turned on from an exact value now and then
      for (Index j = 0; j < cosines.cols(); ++j) {
        half = j % 16 == 0 ? std::polar(1.0, angle * (first_ + j)) : half * step;
        cosines(k, j) = (less_mass ? 0 : 1) - 2 * half.imag() * half.imag();
        sines(k, j) = 2 * half.imag() * half.real();
      }
    }
    return (backend::product(cosines, even_).rowwise().squaredNorm() +
            backend::product(sines, odd_).rowwise().squaredNorm()) /
           even_.cols();
  }

 private:
  double spacing_, first_;
  Matrix even_, odd_;
};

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
  static const GaussLegendre rule(14);
  const Folded folded(sinogram);
  Vector integrals(edges.size());
  backend::parallel_for(integrals.size(), [&](Index k) {
    if (k + 1 < integrals.size()) {
      const double width = edges[k] - edges[k + 1];
      const Vector sigmas = edges[k + 1] + width * rule.nodes.array();
      const Vector weights = width * rule.weights.cwiseProduct(sigmas.unaryExpr(weight));
      integrals[k] = weights.dot(folded.power_spectrum(sigmas, less_mass));
    } else {  // below the last edge, the integrand is a power of σ
      const double power = folded.power_spectrum(Vector::Constant(1, edges[k]), less_mass)[0];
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
