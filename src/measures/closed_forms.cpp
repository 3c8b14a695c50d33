// Kernel means of Gaussians, their mixtures and the unit cube. Under the kernel exp(−λr²/2), each
// is a product over coordinates. Any other kernel is a sum of those over rates λ.
#include <cmath>
#include <numbers>

#include "backend/elementwise.hpp"
#include "backend/products.hpp"
#include "backend/rows.hpp"
#include "backend/threads.hpp"
#include "base/scale_mixture.hpp"
#include "core/checks.hpp"
#include "radonflow/discrepancy.hpp"
#include "radonflow/targets.hpp"

namespace radonflow {
namespace {

using targets::Gaussian;

/// The kernel as a mixture in r² itself. `length` is the scale of the distances that matter.
ScaleMixture mixture_in_r2(const Kernel& kernel, double length) {
  const bool is_distance = kernel.family == Kernel::Family::distance;
  ScaleMixture mixture = scale_mixture(kernel);
  const double b = is_distance ? length : kernel.bandwidth.value_or(1);
  for (double& rate : mixture.rates) rate /= b * b;
  for (double& weight : mixture.weights) weight *= is_distance ? b : 1;
  return mixture;
}

/// In the axes of a Gaussian with variances v, at z from its mean,
///   ∫exp(−λr²/2) = Π_k (1 + λv_k)^(−½) exp(−½ z_k² λ/(1 + λv_k)).
class GaussianMean {
 public:
  GaussianMean(const Kernel& kernel, const Gaussian& gaussian)
      : gaussian_(gaussian),
        mixture_(mixture_in_r2(kernel, std::sqrt(gaussian.variances().sum()))),
        less_one_(kernel.family == Kernel::Family::distance),
        precisions_(mixture_.rates.size(), gaussian.dim()),
        log_scales_(mixture_.rates.size()) {
    for (Index l = 0; l < precisions_.rows(); ++l) {
      const Vector widening = mixture_.rates[l] * gaussian.variances();
      precisions_.row(l) = mixture_.rates[l] / (1 + widening.array());
      log_scales_[l] = -0.5 * widening.unaryExpr([](double x) { return std::log1p(x); }).sum();
    }
  }

  /// Adds `share` times the values to `field`, and the gradients if it has room for them.
  void add_to(Field& field, const MatrixView& points, double share) const {
    const bool rotated = gaussian_.axes().size() > 0, sloped = field.gradients.size() > 0;
    const Index terms = precisions_.rows();
    const Vector weights = share * Eigen::Map<const Vector>(mixture_.weights.data(), terms);
    backend::parallel_blocks(points.rows(), 120, [&](Index first, Index size) {
      Matrix z = points.middleRows(first, size).rowwise() - gaussian_.mean().transpose();
      if (rotated) z = backend::product(z, gaussian_.axes());
      const Matrix squares = z.cwiseAbs2();
      Matrix parts = log_scales_.transpose().replicate(size, 1);
      backend::add_product(-0.5, squares, backend::transposed(precisions_), parts);
      Matrix less_one = less_one_ ? parts : Matrix();
      backend::apply_exp(Eigen::Map<Vector>(parts.data(), parts.size()));
      backend::apply_expm1(Eigen::Map<Vector>(less_one.data(), less_one.size()));
      field.values.segment(first, size) += (less_one_ ? less_one : parts).lazyProduct(weights);
      if (!sloped) return;
      backend::map_rows(parts, Vector(), weights, Vector(), parts);
      z.array() *= backend::product(parts, precisions_).array();
      if (rotated) z = backend::product(z, backend::transposed(gaussian_.axes()));
      field.gradients.middleRows(first, size) -= z;
    });
  }

  [[nodiscard]] const Gaussian& gaussian() const { return gaussian_; }

 private:
  Gaussian gaussian_;
  ScaleMixture mixture_;
  bool less_one_;
  Matrix precisions_;
  Vector log_scales_;
};

/// The law of the difference of two independent Gaussians.
Gaussian difference(const Gaussian& a, const Gaussian& b) {
  if (!a.is_diagonal() || !b.is_diagonal()) {
    return {a.mean() - b.mean(), a.covariance() + b.covariance()};
  }
  return {a.mean() - b.mean(), Matrix((a.variances() + b.variances()).transpose())};
}

class ClosedForm : public KernelMean {
 public:
  ClosedForm(const Kernel& kernel, Index dim) : KernelMean(kernel), dim_(dim) {}

  [[nodiscard]] Vector values(const MatrixView& points) const final { return at(points, 0).values; }
  [[nodiscard]] Field field(const MatrixView& points) const final { return at(points, dim_); }
  [[nodiscard]] Index dim() const { return dim_; }

 private:
  virtual void add_to(Field& field, const MatrixView& points) const = 0;

  [[nodiscard]] Field at(const MatrixView& points, Index slopes) const {
    require(points.cols() == dim_, "x has ", points.cols(),
            " columns, but the target has dimension ", dim_);
    Field field{Vector::Zero(points.rows()), Matrix::Zero(points.rows(), slopes)};
    add_to(field, points);
    return field;
  }

  Index dim_;
};

class MixtureMean final : public ClosedForm {
 public:
  MixtureMean(const Kernel& kernel, const std::vector<Gaussian>& components, Vector weights)
      : ClosedForm(kernel, components[0].dim()), weights_(std::move(weights)) {
    for (const Gaussian& component : components) means_.emplace_back(kernel, component);
  }

  [[nodiscard]] double total() const override {
    Field sum{Vector::Zero(1), {}};
    const Matrix origin = Matrix::Zero(1, dim());
    for (Index a = 0; a < weights_.size(); ++a) {
      for (Index b = 0; b <= a; ++b) {
        backend::check_interrupt();
        GaussianMean(kernel(), difference(means_[a].gaussian(), means_[b].gaussian()))
            .add_to(sum, origin, (a == b ? 1 : 2) * weights_[a] * weights_[b]);
      }
    }
    return sum.values[0];
  }

 private:
  void add_to(Field& field, const MatrixView& points) const override {
    for (Index a = 0; a < weights_.size(); ++a) means_[a].add_to(field, points, weights_[a]);
  }

  std::vector<GaussianMean> means_;
  Vector weights_;
};

/// With a = √(λ/2), ∫₀¹ exp(−a²(x − y)²) dy = √π (erf(a(1 − x)) + erf(ax)) / 2a.
class CubeMean final : public ClosedForm {
 public:
  CubeMean(const Kernel& kernel, Index dim)
      : ClosedForm(kernel, dim), mixture_(mixture_in_r2(kernel, 1)) {}

  [[nodiscard]] double total() const override {
    double sum = 0;
    for (size_t l = 0; l < mixture_.rates.size(); ++l) {
      const double a = std::sqrt(mixture_.rates[l] / 2);
      const double side = root_pi * std::erf(a) / a + std::expm1(-a * a) / (a * a);
      sum += mixture_.weights[l] * std::pow(side, dim());
    }
    return sum;
  }

 private:
  static constexpr double root_pi = 1 / std::numbers::inv_sqrtpi;

  void add_to(Field& field, const MatrixView& points) const override {
    backend::parallel_for(points.rows(), [&](Index i) {
      thread_local Vector sides;
      sides.resize(dim());
      for (size_t l = 0; l < mixture_.rates.size(); ++l) {
        const double a = std::sqrt(mixture_.rates[l] / 2);
        for (Index k = 0; k < dim(); ++k) {
          const double x = points(i, k);
          sides[k] = root_pi * (std::erf(a * (1 - x)) + std::erf(a * x)) / (2 * a);
        }
        const double term = mixture_.weights[l] * sides.prod();
        field.values[i] += term;
        for (Index k = 0; k < field.gradients.cols() && term > 0; ++k) {
          const double x = points(i, k);
          const double slope = std::exp(-a * a * x * x) - std::exp(-a * a * (1 - x) * (1 - x));
          field.gradients(i, k) += term / sides[k] * slope;
        }
      }
    });
  }

  ScaleMixture mixture_;
};

}  // namespace

bool has_closed_form(const Kernel& kernel, const Target& target) {
  return dynamic_cast<const Gaussian*>(&target) ||
         dynamic_cast<const targets::GaussianMixture*>(&target) ||
         (dynamic_cast<const targets::UniformCube*>(&target) &&
          kernel.family != Kernel::Family::distance);
}

std::shared_ptr<const KernelMean> kernel_mean(const Kernel& kernel, const Target& target) {
  require(has_closed_form(kernel, target),
          "the target has no closed form for this measure. Gaussians and their mixtures have one, "
          "as has the unit cube for MMD. Pass draws from the target instead, or use ksd");
  const auto& distribution = static_cast<const targets::Distribution&>(target);
  const Kernel chosen =
      kernel.bandwidth ? kernel
                       : kernel.or_bandwidth(typical_distance(distribution.draw(512, Random(0))));
  if (const auto* gaussian = dynamic_cast<const Gaussian*>(&target)) {
    return std::make_shared<MixtureMean>(chosen, std::vector{*gaussian}, Vector::Ones(1));
  }
  if (const auto* mixture = dynamic_cast<const targets::GaussianMixture*>(&target)) {
    return std::make_shared<MixtureMean>(chosen, mixture->components(), mixture->weights());
  }
  return std::make_shared<CubeMean>(chosen, target.dim());
}

}  // namespace radonflow
