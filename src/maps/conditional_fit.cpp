#include "maps/conditional_fit.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/statistics.hpp"
#include "maps/conditional_misfit.hpp"
#include "maps/natural_gate.hpp"

namespace radonflow {
namespace {

using backend::ConditionalView;
using backend::Form;
using backend::Role;

constexpr Index most_drivers = 5, least_room = 3;
// Each coefficient also fits noise, and draws are correlated. It must pay this many times what one
// would gain by chance on independent ones.
constexpr double chance_margin = 4;
// A further form that explains less than this share of the rest only spoils the extrapolation.
constexpr double least_share = 0.15;
constexpr double tolerance_share = 0.125;  // of the least gain, at which a fit stops
// A neck magnifies errors that are negligible among the draws, so its gates are fitted to these
// shares of the least gain and of the tolerance.
constexpr double neck_gain_share = 0.1, neck_tolerance_share = 1e-3;
// Slopes of the log scale, for each standard deviation of a driver.
constexpr double strong_slope = 0.03, neck_slope = 0.25;
constexpr double worse = 1.5;  // the rise in cost at which an earlier fit is outgrown

/// Grows a conditional by trying one change after another.
class Growth {
 public:
  Growth(ConditionalMisfit& misfit, const Family& family, ConditionalLimits limits)
      : misfit_(misfit), parents_(family.parents), limits_(limits) {
    best_.coordinate = family.child;
    best_.add_form(Role::log_scale, 0, {});
    best_.add_form(Role::mean, 0, parents_);
    best_.coefficients[0] = -std::log(quantile(misfit.scores().cwiseAbs(), 0.68) + 0.01);
    misfit_.fit_mean(best_);
    best_.cost = misfit_.fit(best_, 4, tolerance());
  }

  Conditional grown(const Vector& spreads) {
    add_drivers();
    // Otherwise what is left is the conditional's own skew, which no more terms would explain.
    const double slope = best_.scale_slopes().norm();
    if (limits_.most_coefficients == 0 || (best_.forms.size() == 2 && slope < strong_slope))
      return best_;
    if (add_natural_gate(spreads, slope > neck_slope) || add_gate()) {
      add_drivers();
      for (const Role role : {Role::gated_mean, Role::bump_mean}) {
        if (best_.count(role) == 0) add_mean(role, 0, 6);
      }
    }
    if (slope > 0) add_mean(Role::scaled_mean, 0, 3);
    for (const Index driver : drivers_) add_mean(Role::mean_by_parent, driver, 2);
    while (add_gate()) {
    }
    return best_;
  }

 private:
  void add_drivers() {
    while (has_room() && std::ssize(drivers_) < most_drivers && add_driver()) {
    }
  }

  bool add_driver() {
    const auto [parent, bends, gain] = misfit_.best_driver(best_, parents_);
    const bool is_gated = best_.count(Role::gate) > 0;
    if (gain < price_of(1) || (bends && (limits_.most_coefficients == 0 || is_gated))) return false;
    Conditional trial = best_;
    std::vector<Index> drivers = drivers_;
    if (std::ranges::count(drivers, parent) == 0) {
      drivers.push_back(parent);
      if (is_gated) trial.add_input(Role::gate, parent);
    }
    if (bends) {
      trial.add_form(Role::mean_by_parent, parent, drivers);
    } else {
      trial.add_input(Role::log_scale, parent);
    }
    if (!keep_if_better(std::move(trial), 4, tolerance(), limits_.least_gain)) return false;
    drivers_ = std::move(drivers);
    return true;
  }

  // The four are a centred effect, a non-centred one, a group mean, and a centred effect whose
  // scale is a product.
  bool add_natural_gate(const Vector& spreads, bool is_a_neck) {
    const std::vector<Index> scalers = best_.inputs_of(Role::log_scale);
    const double least_gain = limits_.least_gain * (is_a_neck ? neck_gain_share : 1);
    if (scalers.empty() || best_.cost < least_gain) return false;
    Conditional winner = best_;
    for (const auto& [sum, role, shares] : {std::tuple(Sum::precision, Role::gated_mean, false),
                                            {Sum::precision, Role::bump_mean, true},
                                            {Sum::variance, Role::gated_mean, false},
                                            {Sum::precision, Role::gated_mean, true}}) {
      if (shares && role == Role::gated_mean && scalers.size() == 1) break;
      Conditional trial = with_natural_gate(best_, spreads, sum, shares);
      std::vector<Index> inputs = affordable_inputs();
      if (role == Role::gated_mean)
        std::erase_if(inputs, [&](Index j) { return std::ranges::count(scalers, j) > 0; });
      trial.add_form(role, 0, inputs);
      if (price_of(growth_to(trial)) - limits_.least_gain > best_.cost) return false;
      misfit_.fit_mean(trial);
      trial.cost = misfit_.fit(trial, 1, 0);
      if (trial.cost < winner.cost) winner = std::move(trial);
      if (winner.cost < least_share * best_.cost) break;
    }
    if (winner.count(Role::gate) == 0 ||
        !keep_if_better(std::move(winner), 8, tolerance() * (is_a_neck ? neck_tolerance_share : 1),
                        least_gain))
      return false;
    drivers_ = scalers;
    return true;
  }

  // The first gate starts along the log scale, and later ones along one driver each.
  bool add_gate() {
    const Index gate = best_.count(Role::gate), count = std::ssize(drivers_);
    if (!has_room() || count == 0 || gate == ConditionalView::most_gates) return false;
    Conditional trial = best_;
    trial.add_form(Role::gate, gate, drivers_);
    trial.add_form(Role::softplus, gate, {});
    trial.add_form(Role::gated_mean, gate, affordable_inputs());
    auto slopes = trial.coefficients.segment(trial.form(Role::gate, gate).first + 1, count);
    const std::vector<Index> scalers = best_.inputs_of(Role::log_scale);
    for (Index k = 0; k < std::ssize(scalers) && gate == 0; ++k)
      slopes[std::ranges::find(drivers_, scalers[k]) - drivers_.begin()] = best_.scale_slopes()[k];
    if (slopes.isZero(0)) slopes[std::max<Index>(gate - 1, 0) % count] = 1;
    slopes *= std::max(3.0, 1 / slopes.norm());
    if (!keep_if_better(std::move(trial), 12, tolerance(), limits_.least_gain)) return false;
    add_mean(Role::bump_mean, gate, 8);
    return true;
  }

  void add_mean(Role role, Index argument, int steps) {
    if (!has_room()) return;
    Conditional trial = best_;
    trial.add_form(role, argument, affordable_inputs());
    keep_if_better(std::move(trial), steps, tolerance(), limits_.least_gain);
  }

  [[nodiscard]] bool has_room() const { return best_.cost > limits_.least_gain; }
  [[nodiscard]] double tolerance() const { return limits_.least_gain * tolerance_share; }
  [[nodiscard]] Index growth_to(const Conditional& trial) const {
    return trial.coefficients.size() - best_.coefficients.size();
  }

  [[nodiscard]] double price_of(Index coefficients) const {
    const double by_chance = chance_margin * coefficients / misfit_.scores().size();
    return limits_.least_gain +
           best_.cost * std::max(by_chance, coefficients > 2 ? least_share : 0);
  }

  /// The drivers, and as many of the other parents as there is room for, those that weigh most
  /// first.
  [[nodiscard]] std::vector<Index> affordable_inputs() const {
    const Form& mean = best_.form(Role::mean);
    std::vector<Index> terms(mean.count - 1), inputs = drivers_;
    std::iota(terms.begin(), terms.end(), mean.first + 1);
    std::ranges::stable_sort(terms, std::greater(),
                             [&](Index k) { return std::abs(best_.coefficients[k]); });
    const Index room =
        std::max((limits_.most_coefficients - best_.coefficients.size()) * 3 / 4, least_room);
    for (Index k = 0; k < std::min(room, std::ssize(terms)); ++k) {
      const Index parent = best_.inputs[terms[k]];
      if (std::ranges::count(drivers_, parent) == 0) inputs.push_back(parent);
    }
    return inputs;
  }

  bool keep_if_better(Conditional trial, int steps, double tolerance, double least_gain) {
    const double price = price_of(growth_to(trial)) - limits_.least_gain + least_gain;
    if (std::ssize(trial.forms) > ConditionalView::most_forms || price > best_.cost) return false;
    trial.cost = misfit_.fit(trial, steps, tolerance);
    if (!(trial.cost < best_.cost - price)) return false;
    best_ = std::move(trial);
    return true;
  }

  ConditionalMisfit& misfit_;
  const std::vector<Index>& parents_;
  ConditionalLimits limits_;
  Conditional best_;
  std::vector<Index> drivers_;
};

}  // namespace

Conditional fit_conditional(const MatrixView& points, const Vector& spreads,
                            const VectorView& scores, const Family& family,
                            ConditionalLimits limits, const Conditional* earlier, bool may_rest) {
  ConditionalMisfit misfit(points, scores);
  if (earlier == nullptr) return Growth(misfit, family, limits).grown(spreads);

  Conditional old = *earlier;
  const bool is_a_neck = old.scale_slopes().norm() > neck_slope;
  const double cost = misfit.fit(
      old, 4, limits.least_gain * tolerance_share * (is_a_neck ? neck_tolerance_share : 1));
  const double negligible = limits.least_gain * (is_a_neck ? neck_gain_share : 1);
  if (cost < negligible || (may_rest && cost < worse * old.cost)) return old;
  Conditional fresh = Growth(misfit, family, limits).grown(spreads);
  old.cost = cost;
  return fresh.cost < cost ? fresh : old;
}

}  // namespace radonflow
