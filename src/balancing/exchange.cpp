#include "balancing/exchange.hpp"

#include <algorithm>
#include <cmath>

#include "backend/threads.hpp"

namespace radonflow::balancing {
namespace {

/// The start of a random run of `size` among `count` places, which covers the ends no less often
/// than the middle.
Index random_run(Index count, Index size, Random& random) {
  return std::clamp<Index>(random.below(count + size - 1) - (size - 1), 0, count - size);
}

}  // namespace

IndexVector random_line(const VectorView& weights, Index n, Index most_spare, Random random) {
  // The first n to finish an exponential race are a weighted draw without replacement.
  std::vector<std::pair<double, Index>> race;
  for (Index row = 0; row < weights.size(); ++row) {
    if (weights[row] > 0) race.emplace_back(-std::log(random.uniform()) / weights[row], row);
  }
  std::vector<std::pair<double, Index>> order = race;
  order.emplace_back(-HUGE_VAL, -1);  // it finishes before all, and so is the last if n is 0
  std::nth_element(order.begin(), order.begin() + n, order.end());
  std::vector<Index> line, others;
  double others_weight = 0;
  for (const auto& entry : race) {
    (entry <= order[n] ? line : others).push_back(entry.second);
    if (entry > order[n]) others_weight += weights[entry.second];
  }

  // Systematic resampling of the others, in random order. With equal weights none repeats.
  const Index spare = std::min<Index>(most_spare, std::ssize(others));
  double due = 0.5;
  for (const Index i : random.permutation(std::ssize(others))) {
    due += weights[others[i]] / others_weight * static_cast<double>(spare);
    for (; due >= 1; --due) line.push_back(others[i]);
  }

  IndexVector shuffled(line.size());
  const Eigen::Map<const IndexVector> rows(line.data(), shuffled.size());
  shuffled.head(n) = rows(random.permutation(n));
  shuffled.tail(rows.size() - n) = rows.tail(rows.size() - n)(random.permutation(rows.size() - n));
  return shuffled;
}

Exchanges::Exchanges(IndexVector line, Index n, Mismatches terms, Effort effort, Random random,
                     Index fixed)
    : line_(std::move(line)),
      n_(n),
      fixed_(fixed),
      terms_(std::move(terms)),
      effort_(effort),
      random_(random),
      is_chosen_(line_.maxCoeff() + 1),
      leaving_costs_(std::min(effort.chosen, (n - fixed + 3) / 4)),
      entering_costs_(std::min(effort.spare, line_.size() - n)) {
  for (const Index row : line_.head(n)) is_chosen_[row] = true;
}

bool Exchanges::advance() {
  if (entering_costs_.size() == 0 || leaving_costs_.size() == 0) return false;
  const Index end = std::min(attempts_made_ + 64, effort_.attempts);
  for (; attempts_made_ < end; ++attempts_made_) {
    backend::check_interrupt();
    const double progress = static_cast<double>(attempts_made_) / effort_.attempts;
    attempt(effort_.tolerance * std::max(0.0, 1 - 1.2 * progress) - effort_.price);
  }
  return attempts_made_ < effort_.attempts;
}

void Exchanges::attempt(double tolerance) {
  const Index first_chosen = fixed_ + random_run(n_ - fixed_, leaving_costs_.size(), random_);
  leaving_costs_.setZero();
  for (const auto& term : terms_) term->add_leaving_costs(first_chosen, leaving_costs_);
  Index leaving = 0;
  leaving_costs_.minCoeff(&leaving);
  leaving += first_chosen;

  const Index first_spare = n_ + random_run(line_.size() - n_, entering_costs_.size(), random_);
  entering_costs_.setZero();
  for (const auto& term : terms_) term->add_entering_costs(leaving, first_spare, entering_costs_);
  Index entering = -1;
  auto change = static_cast<float>(tolerance);
  for (Index i = 0; i < entering_costs_.size(); ++i) {
    if (entering_costs_[i] < change && !is_chosen_[line_[first_spare + i]]) {
      change = entering_costs_[i];
      entering = first_spare + i;
    }
  }
  if (entering < 0) return;

  for (const auto& term : terms_) term->exchange(leaving, entering);
  is_chosen_[line_[leaving]] = false;
  is_chosen_[line_[entering]] = true;
  std::swap(line_[leaving], line_[entering]);
}

IndexVector Exchanges::chosen() const {
  IndexVector rows = line_.head(n_);
  std::sort(rows.begin() + fixed_, rows.end());
  return rows;
}

}  // namespace radonflow::balancing
