#include "maps/natural_gate.hpp"

#include <algorithm>
#include <cmath>

namespace radonflow {
namespace {

using backend::Form;
using backend::Role;

constexpr double least_share = 0.03;  // of either term in the sum
constexpr double alike = 0.25;        // the difference of two slopes

}  // namespace

// For a precision, l = t − softplus(r)/2 with r = 2t + c has the slope 1 − σ(r) in t, the main
// driver. Another driver shares t's term if their slopes are alike, and has the other term if they
// sum to 1. For a variance, l = softplus(r)/2.
Conditional with_natural_gate(const Conditional& plain, const Vector& spreads, Sum sum,
                              bool shares_if_in_doubt) {
  const std::vector<Index> drivers = plain.inputs_of(Role::log_scale);
  const Vector slopes = plain.scale_slopes();
  const Vector natural = slopes.cwiseAbs().cwiseQuotient(spreads(drivers));
  Index main = 0;
  slopes.cwiseAbs().maxCoeff(&main);
  const double share = std::clamp(natural[main], least_share, 1 - least_share);
  const double open = sum == Sum::precision ? 1 - share : share;
  const double bend = sum == Sum::precision ? -0.5 : 0.5;

  Conditional row;
  row.coordinate = plain.coordinate;
  const auto start_form = [&](Role role, double constant) {
    row.add_form(role, 0, {});
    row.coefficients[row.form(role).first] = constant;
  };
  const Form& mean = plain.form(Role::mean);
  start_form(Role::gate, std::log(open / (1 - open)));
  start_form(Role::log_scale, plain.coefficients[0] + bend * std::log(1 - open));
  start_form(Role::softplus, bend);
  start_form(Role::mean, plain.coefficients[mean.first]);
  for (Index k = 0; k < slopes.size(); ++k) {
    const double same = k == main ? 0 : std::abs(natural[k] - share);
    const double other = std::abs(natural[k] + share - 1);
    const bool is_in_doubt = k != main && std::abs(same - other) < alike;
    const bool shares = is_in_doubt ? shares_if_in_doubt : same <= other;
    const double exponent = std::min(same, other) > 2 * alike ? 0 : shares ? 2 : -2;
    const double slope = exponent * std::copysign(spreads[drivers[k]], slopes[k]);
    row.add_input(Role::gate, drivers[k]) = slope;
    row.add_input(Role::log_scale, drivers[k]) = slopes[k] - bend * open * slope;
  }
  for (Index k = mean.first + 1; k < mean.first + mean.count; ++k) {
    if (std::ranges::count(drivers, plain.inputs[k]) == 0)
      row.add_input(Role::mean, plain.inputs[k]) = plain.coefficients[k];
  }
  return row;
}

}  // namespace radonflow
