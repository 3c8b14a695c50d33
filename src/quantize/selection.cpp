#include "quantize/selection.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "backend/products.hpp"
#include "balancing/lottery.hpp"
#include "balancing/marginals.hpp"
#include "balancing/products.hpp"
#include "core/linear_algebra.hpp"
#include "quantize/cells.hpp"
#include "quantize/kernel_mismatch.hpp"

namespace radonflow::compression {
namespace {

using namespace balancing;

// Beside the kernel's weight of 1.
constexpr double marginal_weight = 0.22, product_weight = 0.15;

constexpr double outermost_rows = 3;  // how many of the n a lottery settles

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

/// Exchanges would stop at the same quantile for every seed, with nothing ever beyond it. So a
/// lottery settles the outermost rows, and the exchanges make up for its luck. They cannot where
/// one row may hold much of a variance, so heavy tails stay out unless they are many.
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
  const IndexVector order = ranking(-reach);
  Index count = 0;
  for (double left = std::min(outermost_rows, free / 4.0); left >= due[order[count]]; ++count) {
    left -= due[order[count]];
  }
  const IndexVector outer = order.head(count);
  const IndexVector won =
      lottery(scores(outer, Eigen::indexing::all), due(outer), task.random.stream(2));
  for (Index i = 0; i < count; ++i) {
    entrants.priorities[outer[i]] = 0;
    if (won[i] == 0) continue;
    entrants.fixed.conservativeResize(entrants.fixed.size() + 1);
    entrants.fixed.tail(1).setConstant(outer[i]);
  }
}

/// The pool's scores, decorrelated, and the second moments of all the draws' in those terms.
struct Whitened {
  Matrix points, moments;

  Whitened(const Draws& draws, const Coordinates& coordinates, const Matrix& scores) {
    const Pool many = draws.plenty();
    const Spectrum spectrum(
        second_moments(coordinates.scores(draws.values, many.rows), many.weights));
    // What is left across a ridge is mostly the noise of the scores.
    const Vector variances = spectrum.values.array() + 0.02;
    points = backend::product(scores, spectrum.with_values(variances.cwiseSqrt().cwiseInverse()));
    moments = spectrum.with_values(spectrum.values.cwiseQuotient(variances));
  }
};

}  // namespace

Selection::Selection(const Draws& draws, const Pool& pool, const Kernel& kernel,
                     const MatrixView& points, Random random)
    : draws(draws),
      pool(pool),
      kernel(std::make_shared<PoolKernel>(kernel, points, pool.weights)),
      random(random) {}

Exchanges Selection::balanced(const Coordinates& coordinates, Index sweeps) const {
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
  if (dim > 1) {
    // A large row adds more to every mismatch, so exchanges favour small ones unless their sizes
    // are matched too. That pull is of a fixed strength, against errors that grow as √n.
    Matrix sizes = Matrix::Zero(scores.rows(), 5);
    sizes.col(0) = scores.rowwise().maxCoeff();
    sizes.col(1) = scores.rowwise().minCoeff();
    sizes.col(2) = scores.rowwise().norm();
    sizes.col(3) = draws.scaling.apply(draws.values, pool.rows).rowwise().norm().array().log1p();
    if (dim * dim <= 8 * n) {  // more products than this cannot be matched
      const Whitened whitened(draws, coordinates, scores);
      sizes.col(4) = whitened.points.rowwise().norm();
      terms.push_back(std::make_unique<ProductMismatch>(whitened.points(line, Eigen::indexing::all),
                                                        whitened.moments, n, product_weight));
    }
    terms.push_back(std::make_unique<MarginalMismatch>(sizes.cast<float>().cast<double>(),
                                                       pool.weights, line, n, 2 / std::sqrt(n)));
  }
  return exchanges(*this, line, entrants.fixed.size(), std::move(terms),
                   {.attempts = sweeps, .chosen = 32, .spare = 4096, .tolerance = 0.25});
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
