#include "quantize/selection.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "balancing/joint_law.hpp"
#include "balancing/lottery.hpp"
#include "balancing/marginals.hpp"
#include "quantize/kernel_mismatch.hpp"

namespace radonflow::compression {
namespace {

using namespace balancing;

// Beside the kernel's weight of 1.
constexpr double marginal_weight = 0.22;

constexpr Index every_place = std::numeric_limits<Index>::max();

/// Places of the pool: those that must be chosen, and how likely each other one is to start so.
struct Entrants {
  IndexVector fixed;
  Vector priorities;

  explicit Entrants(const Selection& task) : fixed(task.pool.fixed), priorities(task.pool.weights) {
    priorities(fixed).setZero();
  }

  [[nodiscard]] IndexVector line(const Selection& task) const {
    const IndexVector open = random_line(priorities, task.draws.n - fixed.size(), priorities.size(),
                                         task.random.stream(0));
    IndexVector line(fixed.size() + open.size());
    line << fixed, open;
    return line;
  }
};

/// `effort.attempts` are for each row that may move.
Exchanges exchanges(const Selection& task, const IndexVector& line, Index fixed, Mismatches terms,
                    Exchanges::Effort effort) {
  const Index n = task.draws.n;
  terms.push_back(std::make_unique<KernelMismatch>(task.kernel, line, n));
  effort.attempts *= 16 + std::min(n - fixed, line.size() - n);
  return {line, n, std::move(terms), effort, task.random.stream(1), fixed};
}

/// Exchanges cannot make up for a lottery's luck where one row may hold much of a variance, so
/// heavy tails stay out of it unless they are many.
void settle_outermost_rows(const Selection& task, const Coordinates& coordinates,
                           const Matrix& scores, Entrants& entrants) {
  const Index n = task.draws.n, free = n - entrants.fixed.size(), dim = scores.cols();
  if ((entrants.priorities.array() > 0).count() < 2 * free) return;
  const Eigen::RowVectorXd takes_part = Eigen::RowVectorXd::NullaryExpr(dim, [&](Index j) {
    const Coordinates::Column& column = coordinates.columns[j];
    return !column.is_counted && (!column.is_heavy || 10 * dim > n);
  });
  if (takes_part.isZero()) return;
  const Vector reach = (scores.array().abs().rowwise() * takes_part.array()).rowwise().maxCoeff();
  const Vector due = entrants.priorities * (static_cast<double>(free) / entrants.priorities.sum());
  const IndexVector outer = outermost_rows(reach, due, free);
  const IndexVector won =
      lottery(scores(outer, Eigen::indexing::all), due(outer), task.random.stream(2));
  for (Index i = 0; i < outer.size(); ++i) {
    entrants.priorities[outer[i]] = 0;
    if (won[i] == 0) continue;
    entrants.fixed.conservativeResize(entrants.fixed.size() + 1);
    entrants.fixed.tail(1).setConstant(outer[i]);
  }
}

}  // namespace

Selection::Selection(const Draws& draws, const Shortlist& pool, const Kernel& kernel,
                     const MatrixView& points, Random random)
    : draws(draws),
      pool(pool),
      kernel(std::make_shared<PoolKernel>(kernel, points, pool.weights)),
      random(random) {}

Exchanges Selection::balanced(const Coordinates& coordinates, bool only_starts) const {
  const Index n = draws.n, dim = draws.values.cols();
  const Matrix scores = coordinates.scores(draws.values, pool.rows);
  Entrants entrants(*this);
  settle_outermost_rows(*this, coordinates, scores, entrants);
  const IndexVector line = entrants.line(*this), rows = pool.rows(line);

  std::vector<bool> is_counted;
  for (const auto& column : coordinates.columns) is_counted.push_back(column.is_counted);
  Mismatches terms;
  terms.push_back(std::make_unique<MarginalMismatch>(draws.values, draws.weights, rows, n,
                                                     marginal_weight, is_counted));
  if (!coordinates.levels.empty()) {
    terms.push_back(std::make_unique<CountMismatch>(draws.values, coordinates.levels, rows, n,
                                                    random.stream(3)));
  }
  JointLaw joint{
      scores, draws.scaling.apply(draws.values, pool.rows).rowwise().norm(), pool.weights, {}};
  if (dim * dim <= 8 * n) {
    const Shortlist many = draws.plenty();
    joint.products = second_moments(coordinates.scores(draws.values, many.rows), many.weights);
  }
  joint.add_terms(line, n, terms);
  // Among many columns no row is much better than the next, so fewer are looked at.
  const Index spare = std::clamp<Index>((1 << 18) / dim, 256, only_starts ? 1024 : 2048);
  return exchanges(
      *this, line, entrants.fixed.size(), std::move(terms),
      {.attempts = only_starts ? 2 : 5, .chosen = 32, .spare = spare, .tolerance = 0.25});
}

Exchanges Selection::by_kernel() const {
  return exchanges(*this, Entrants(*this).line(*this), pool.fixed.size(), {},
                   {.attempts = 12, .chosen = 32, .spare = every_place, .tolerance = 0.25});
}

Exchanges Selection::by_kernel_thinning() {
  Index size = draws.n;
  while (2 * size <= pool.rows.size()) size *= 2;
  IndexVector rows = pool.rows(systematic_places(pool.weights, size, random.uniform()));
  while (rows.size() > draws.n) {
    rows = draws.halved(kernel->kernel, rows, 512, random.stream(rows.size()));
  }

  // These rows head the line. If weights made one of them repeat, a random row takes its place.
  Entrants entrants(*this);
  for (const Index row : rows) {
    double& priority = entrants.priorities[pool.place_of(row)];
    if (priority > 0) priority = 1e100;
  }
  return exchanges(*this, entrants.line(*this), pool.fixed.size(), {},
                   {.attempts = 2, .chosen = 4, .spare = every_place, .tolerance = 0});
}

}  // namespace radonflow::compression
