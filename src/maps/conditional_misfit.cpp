#include "maps/conditional_misfit.hpp"

#include <algorithm>
#include <span>

#include "backend/elementwise.hpp"
#include "backend/inner_loops.hpp"

namespace radonflow {

using backend::Role;

double ConditionalMisfit::fit(Conditional& row, int most_steps, double tolerance) {
  row_ = &row;
  return minimise(row.coefficients, most_steps, tolerance);
}

void ConditionalMisfit::fit_mean(Conditional& row) {
  holds_scale_ = true;
  fit(row, 1, 0);
  holds_scale_ = false;
}

const Vector& ConditionalMisfit::residuals(const Vector& coefficients) {
  const Index n = points_.cols();
  scale_.setZero(n);
  mean_.setZero(n);
  scaled_mean_.setZero(n);
  auto log_scale = scale_.array();
  for (Index f = 0; f < std::ssize(row_->forms); ++f) {
    const auto [role, argument, first, count] = row_->forms[f];
    Array& value = values_[f];
    value.resize(n);
    backend::form_values(&row_->inputs[first], &coefficients[first], count, points_.data(),
                         points_.outerStride(), n, value.data());
    switch (role) {
      case Role::gate: {
        auto& [open, bump, softplus, pull] = gates_[argument];
        bump = -value.abs() / 2;
        backend::apply_exp(bump.matrix());
        softplus = bump.square();
        bump /= 1 + softplus;
        open = 0.5 + (0.5 - softplus / (1 + softplus)) * value / (value.abs() + 1e-300);
        backend::apply_log1p(softplus.matrix());
        softplus += value.max(0.0);
        break;
      }
      case Role::log_scale:
        log_scale += value;
        break;
      case Role::softplus:
        log_scale += value * gates_[argument].softplus;
        break;
      case Role::mean:
        mean_ += value;
        break;
      case Role::scaled_mean:
        scaled_mean_ += value;
        break;
      case Role::gated_mean:
        mean_ += value * gates_[argument].open;
        break;
      case Role::bump_mean:
        mean_ += value * gates_[argument].bump;
        break;
      case Role::mean_by_parent:
        mean_ += value * x(argument);
        break;
    }
  }
  backend::apply_exp(scale_);
  by_mean_ = -scale_.array().inverse();
  by_log_scale_ = (x(row_->coordinate) - mean_) * by_mean_;
  residuals_ = scale_.array() * scores_.array() - by_log_scale_ - scaled_mean_;
  by_log_scale_ += scale_.array() * scores_.array();
  return residuals_;
}

void ConditionalMisfit::jacobian(const Vector& /*coefficients*/, const Vector& weights,
                                 MatrixSpan rows) {
  const Array by_mean = by_mean_ * weights.array(), by_log_scale = by_log_scale_ * weights.array();
  for (Gate& gate : gates_) gate.pull.setZero(gate.open.size());
  for (Index f = std::ssize(row_->forms) - 1; f >= 0; --f) {
    const auto [role, argument, first, count] = row_->forms[f];
    auto pull = rows.row(first).transpose().array();
    switch (role) {
      case Role::gate:
        pull = gates_[argument].pull;
        break;
      case Role::log_scale:
        pull = by_log_scale;
        break;
      case Role::softplus:
        pull = by_log_scale * gates_[argument].softplus;
        gates_[argument].pull += by_log_scale * values_[f] * gates_[argument].open;
        break;
      case Role::mean:
        pull = by_mean;
        break;
      case Role::scaled_mean:
        pull = -weights.array();
        break;
      case Role::gated_mean:
        pull = by_mean * gates_[argument].open;
        gates_[argument].pull += by_mean * values_[f] * gates_[argument].bump.square();
        break;
      case Role::bump_mean:
        pull = by_mean * gates_[argument].bump;
        gates_[argument].pull += pull * values_[f] * (0.5 - gates_[argument].open);
        break;
      case Role::mean_by_parent:
        pull = by_mean * x(argument);
        break;
    }
    if (holds_scale_ && role < Role::mean) pull.setZero();
    for (Index k = first + 1; k < first + count; ++k)
      rows.row(k) = rows.row(first).cwiseProduct(points_.row(row_->inputs[k]));
  }
}

// Each candidate is one more column of the Jacobian, less its part along the constant's.
ConditionalMisfit::Driver ConditionalMisfit::best_driver(const Conditional& row,
                                                         const std::vector<Index>& parents) {
  row_ = &row;
  const Array errors = residuals(row.coefficients), weights = (1 + errors.square()).inverse();
  const backend::Form& log_scale = row.form(Role::log_scale);
  const auto scalers = std::span(row.inputs).subspan(log_scale.first + 1, log_scale.count - 1);
  Driver best;
  for (const bool bends : {false, true}) {
    const Array& by_term = bends ? by_mean_ : by_log_scale_;
    const Array slope = weights * errors * by_term, curvature = weights * by_term.square();
    const double total = curvature.sum();
    for (const Index parent : parents) {
      const auto is_its_product = [=](const backend::Form& form) {
        return form.role == Role::mean_by_parent && form.argument == parent;
      };
      if (bends ? std::ranges::any_of(row.forms, is_its_product)
                : std::ranges::count(scalers, parent) > 0)
        continue;
      pull_ = x(parent) - (curvature * x(parent)).sum() / total;
      if (bends) pull_ = pull_.square() - (curvature * pull_.square()).sum() / total;
      const double along = (slope * pull_).sum();
      const double gain = along * along / ((curvature * pull_.square()).sum() * errors.size());
      if (gain > best.gain) best = {parent, bends, gain};
    }
  }
  return best;
}

}  // namespace radonflow
