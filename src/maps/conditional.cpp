#include "maps/conditional.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/statistics.hpp"
#include "maps/conditional_misfit.hpp"

namespace radonflow {
namespace {

using backend::ConditionalView;
using backend::Form;
using backend::Role;

constexpr Index most_drivers = 5, least_room = 3;
// Each coefficient also fits noise, and draws are correlated. It must pay this many times what one
// would gain by chance on independent ones.
constexpr double chance_margin = 4;
constexpr double tolerance_share = 0.125;  // of the least gain, at which a fit stops
constexpr double strong_slope = 0.03;  // of the log scale, for each standard deviation of a driver

void insert_zeros(Conditional& row, Index place, const std::vector<Index>& inputs) {
  const Index count = std::ssize(inputs);
  row.inputs.insert(row.inputs.begin() + place, inputs.begin(), inputs.end());
  Vector longer(row.coefficients.size() + count);
  longer << row.coefficients.head(place), Vector::Zero(count),
      row.coefficients.tail(row.coefficients.size() - place);
  row.coefficients = std::move(longer);
  Index first = 0;
  for (Form& form : row.forms) form.first = (first += form.count) - form.count;
}

/// Grows a conditional by trying one change after another.
class Growth {
 public:
  Growth(const MatrixView& points, const VectorView& scores, Index coordinate,
         const std::vector<Index>& parents, ConditionalLimits limits)
      : points_(points), parents_(parents), limits_(limits), misfit_(points, scores) {
    best_.coordinate = coordinate;
    best_.add_form(Role::log_scale, 0, {});
    best_.add_form(Role::mean, 0, parents);
    best_.coefficients[0] = -std::log(quantile(scores.cwiseAbs(), 0.68) + 0.01);
    cost_ = misfit_.fit(best_, 4, limits.least_gain * tolerance_share);
  }

  [[nodiscard]] const Conditional& best() const { return best_; }
  [[nodiscard]] bool has_room() const { return cost_ > limits_.least_gain; }

  /// If not, what is left is the conditional's own skew, which no more terms would explain.
  [[nodiscard]] bool is_strongly_driven() const {
    const Form& form = best_.form(Role::log_scale);
    return best_.forms.size() > 2 ||
           best_.coefficients.segment(form.first + 1, form.count - 1).norm() > strong_slope;
  }

  bool add_driver() {
    if (std::ssize(drivers_) == most_drivers) return false;
    const auto [parent, bends, gain] = misfit_.best_driver(best_, parents_);
    if (gain < price_of(1) || (bends && limits_.most_coefficients == 0)) return false;
    Conditional trial = best_;
    std::vector<Index> drivers = drivers_;
    if (std::ranges::count(drivers, parent) == 0) drivers.push_back(parent);
    if (bends) {
      trial.add_form(Role::mean_by_parent, parent, drivers);
    } else {
      trial.add_input(Role::log_scale, parent);
    }
    if (!keep_if_better(std::move(trial), 4)) return false;
    drivers_ = std::move(drivers);
    return true;
  }

  bool add_scaled_mean() {
    if (best_.form(Role::log_scale).count == 1) return false;
    Conditional trial = best_;
    trial.add_form(Role::scaled_mean, 0, affordable_inputs());
    return keep_if_better(std::move(trial), 3);
  }

  // The first gate starts along the log scale, and later ones along one driver each.
  bool add_gate() {
    if (drivers_.empty() || gates_ == ConditionalView::most_gates) return false;
    Conditional trial = best_;
    trial.add_form(Role::gate, gates_, drivers_);
    trial.add_form(Role::softplus, gates_, {});
    trial.add_form(Role::gated_mean, gates_, affordable_inputs());
    const Index count = std::ssize(drivers_);
    auto slopes = trial.coefficients.segment(trial.form(Role::gate, gates_).first + 1, count);
    const Form& log_scale = best_.form(Role::log_scale);
    for (Index k = log_scale.first + 1; k < log_scale.first + log_scale.count && gates_ == 0; ++k)
      slopes[std::ranges::find(drivers_, best_.inputs[k]) - drivers_.begin()] =
          best_.coefficients[k];
    if (slopes.isZero(0)) slopes[std::max<Index>(gates_ - 1, 0) % count] = 1;
    slopes *= std::max(3.0, 1 / slopes.norm());
    if (!keep_if_better(std::move(trial), 12)) return false;
    trial = best_;
    trial.add_form(Role::bump_mean, gates_++, affordable_inputs());
    if (has_room()) keep_if_better(std::move(trial), 8);
    return true;
  }

  /// Lets each parent's slope change linearly with each driver.
  void add_products() {
    for (const Index driver : drivers_) {
      if (!has_room()) return;
      Conditional trial = best_;
      trial.add_form(Role::mean_by_parent, driver, affordable_inputs());
      keep_if_better(std::move(trial), 2);
    }
  }

 private:
  [[nodiscard]] double price_of(Index coefficients) const {
    return limits_.least_gain + chance_margin * cost_ * coefficients / points_.cols();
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

  bool keep_if_better(Conditional trial, int steps) {
    const Index added = trial.coefficients.size() - best_.coefficients.size();
    if (std::ssize(trial.forms) > ConditionalView::most_forms || price_of(added) > cost_)
      return false;
    const double cost = misfit_.fit(trial, steps, limits_.least_gain * tolerance_share);
    if (!(cost < cost_ - price_of(added))) return false;
    best_ = std::move(trial);
    cost_ = cost;
    return true;
  }

  const MatrixView& points_;
  const std::vector<Index>& parents_;
  ConditionalLimits limits_;
  ConditionalMisfit misfit_;
  Conditional best_;
  double cost_;
  std::vector<Index> drivers_;
  Index gates_ = 0;
};

}  // namespace

void Conditional::add_form(Role role, Index argument, const std::vector<Index>& of) {
  const auto next = std::ranges::find_if(forms, [=](const Form& form) { return form.role > role; });
  const Index place = next == forms.end() ? coefficients.size() : next->first;
  forms.insert(next, {role, argument, place, std::ssize(of) + 1});
  std::vector<Index> terms{coordinate};
  terms.insert(terms.end(), of.begin(), of.end());
  insert_zeros(*this, place, terms);
}

double& Conditional::add_input(Role role, Index input) {
  Form& grown = *std::ranges::find(forms, role, &Form::role);
  const Index place = grown.first + grown.count++;
  insert_zeros(*this, place, {input});
  return coefficients[place];
}

const Form& Conditional::form(Role role, Index argument) const {
  return *std::ranges::find_if(
      forms, [=](const Form& form) { return form.role == role && form.argument == argument; });
}

Conditional fit_conditional(const MatrixView& points, const VectorView& scores, Index coordinate,
                            const std::vector<Index>& parents, ConditionalLimits limits) {
  Growth growth(points, scores, coordinate, parents, limits);
  while (growth.has_room() && growth.add_driver()) {
  }
  if (limits.most_coefficients == 0 || !growth.is_strongly_driven()) return growth.best();
  if (growth.has_room() && growth.add_gate()) {
    while (growth.has_room() && growth.add_driver()) {
    }
  }
  if (growth.has_room()) growth.add_scaled_mean();
  growth.add_products();
  while (growth.has_room() && growth.add_gate()) {
  }
  return growth.best();
}

}  // namespace radonflow
