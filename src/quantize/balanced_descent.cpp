// A kernel's discrepancy alone pulls points inward and onto a shell, and knows nothing of bounds or
// integers. So the points start from unbiased rows, and each column has n values that stand for its
// marginal. Springs tie each coordinate to the value of its rank, and the points' radii to the
// rows'. The points that are reported have those values, as in a Latin hypercube.
//
// Independent laws are known so well that this last rounding would be most of the error. There only
// the outermost values are held, and the others are placed to integrate smooth functions.
#include "quantize/balanced_descent.hpp"

#include <algorithm>
#include <cmath>

#include "backend/threads.hpp"
#include "quantize/descent.hpp"
#include "quantize/ridges.hpp"
#include "quantize/selection.hpp"
#include "quantize/smooth_errors.hpp"
#include "quantize/springs.hpp"
#include "quantize/strata.hpp"

namespace radonflow::compression {
namespace {

constexpr double fence_stiffness = 30;  // against free points that enter the outer cells

struct Marginal {
  Vector values;  ///< by rank, in the draws' units. Empty if the column is held
  RankSprings springs;
  double least = 0, greatest = 0;

  /// Unless it is rounded: the free points in the two outer cells, and the coordinates between.
  bool is_rounded = true;
  std::vector<Index> pinned{};
  double floor = 0, ceiling = 0;
};

/// Marginals and radii are those of the free points, which come last.
struct Balance {
  Matrix rows;  ///< the starting points, in the draws' units
  Ridges ridges;
  std::vector<Marginal> marginals{};
  std::optional<RankSprings> radii{};
  std::optional<ProductSprings> products{};
  std::shared_ptr<const SmoothErrors> smooth{};
};

class BalancedDescent final : public Descent {
 public:
  BalancedDescent(const Placement& task, std::shared_ptr<const Discrepancy> discrepancy,
                  Patience patience, Balance balance)
      : Descent(task, std::move(discrepancy), patience),
        balance_(std::move(balance)),
        free_(task.n - task.fixed.rows()),
        dim_(balance_.rows.cols()) {}

  /// Another revision's points do not go with its rows, so it starts from these again.
  void go_on_from(const Particles& /*regions*/) override {}

 private:
  double objective(const Matrix& points, Matrix& gradient) const override {
    double value = Descent::objective(points, gradient);
    if (balance_.products) value += balance_.products->add_energy(points, gradient);
    gradient.topRows(points.rows() - free_).setZero();

    const auto x = points.bottomRows(free_);
    auto slopes = gradient.bottomRows(free_);
    if (balance_.radii) {
      const Vector radii = x.rowwise().norm();
      Vector outward;
      value += balance_.radii->energy(radii, outward);
      slopes += outward.cwiseQuotient(radii.cwiseMax(1e-9)).asDiagonal() * x;
    }
    Vector energies = Vector::Zero(dim_);
    for_each_moving_column([&](Index j, const Marginal& marginal) {
      Vector pulls;
      energies[j] = marginal.springs.energy(x.col(j), pulls);
      slopes.col(j) += pulls;
      if (marginal.is_rounded) return;
      Vector trespass = x.col(j) - x.col(j).cwiseMax(marginal.floor).cwiseMin(marginal.ceiling);
      trespass(marginal.pinned).setZero();
      energies[j] += fence_stiffness * trespass.squaredNorm() / free_;
      slopes.col(j) += 2 * fence_stiffness / free_ * trespass;
      slopes(marginal.pinned, j).setZero();
    });
    balance_.ridges.restrain(slopes.leftCols(dim_));
    slopes.rightCols(x.cols() - dim_).setZero();
    return value + energies.sum();
  }

  void publish(const Matrix& points, bool is_start, State& state) const override {
    state.points = balance_.rows;
    if (is_start) return;
    for_each_moving_column([&](Index j, const Marginal& marginal) {
      const Vector x = points.col(j).tail(free_);
      auto values = state.points.col(j).tail(free_);
      if (!marginal.is_rounded) {
        Vector inside = x.cwiseMax(marginal.floor).cwiseMin(marginal.ceiling);
        inside(marginal.pinned) = x(marginal.pinned);
        values = inside.unaryExpr([&](double y) { return balance_.smooth->value_at(j, y); });
      } else {
        const IndexVector order = ranking(x);
        values(order) = within_leeway(j, x(order));
      }
    });
  }

  /// The column's values, as near as points with the ascending coordinates `x` may come to them.
  [[nodiscard]] Vector within_leeway(Index j, const Vector& x) const {
    const Marginal& marginal = balance_.marginals[j];
    const double leeway = balance_.ridges.leeway[j];
    if (std::isinf(leeway)) return marginal.values;
    const Scaling& scaling = placement().scaling;
    const auto shifted = [&](double shift) -> Eigen::ArrayXd {
      const auto values = (x.array() + shift) * scaling.scales()[j] + scaling.centre()[j];
      return values.max(marginal.least).min(marginal.greatest);
    };
    return marginal.values.array().max(shifted(-leeway)).min(shifted(leeway));
  }

  template <class Body>
  void for_each_moving_column(const Body& body) const {
    backend::parallel_blocks(dim_, 16, [&](Index first, Index size) {
      for (Index j = first; j < first + size; ++j) {
        if (!balance_.ridges.is_held[j]) body(j, balance_.marginals[j]);
      }
    });
  }

  Balance balance_;
  Index free_, dim_;
};

bool are_integers(const Vector& values) {
  // A far larger number has no room for a fraction, and so tells nothing.
  return (values.array().abs() < 1e14 && values.array() == values.array().floor()).all();
}

void find_marginals(const Draws& draws, const QuantileGrid* grid, const Coordinates& coordinates,
                    bool are_rows, double stiffness, Random random, Balance& balance) {
  const Index n = draws.n, dim = draws.values.cols();
  balance.marginals.resize(dim);
  backend::parallel_for(dim, [&](Index j) {
    if (balance.ridges.is_held[j]) return;
    const Cells cells = grid ? Cells(grid->values.col(j), grid->weights, n)
                             : Cells(draws.values.col(j), draws.weights, n);
    const auto start = balance.rows.col(j);
    const Vector values =
        stratified_values(cells, n, start.head(draws.fixed.size()),
                          start.tail(are_rows ? draws.free() : 0), dim, random.stream(j));
    const Vector goals = coordinates.in_column(j, values).cast<float>().cast<double>();
    const Vector& sorted = cells.sorted();
    balance.marginals[j] = {values, {goals, stiffness}, sorted[0], sorted[sorted.size() - 1]};
    if (are_integers(sorted)) balance.ridges.leeway[j] = INFINITY;
  });
}

/// Starts the free points at their marginals' values, and pins the outermost.
void aim_at_smooth_functions(const QuantileGrid& grid, const Coordinates& coordinates,
                             Random random, Placement& task, Balance& balance) {
  const Index free = task.n - task.fixed.rows();
  Matrix design = balance.rows;
  std::vector<IndexVector> orders(design.cols());
  for (Index j = 0; j < design.cols(); ++j) {
    if (balance.ridges.is_held[j]) continue;
    orders[j] = ranking(task.start.col(j).tail(free));
    design.col(j).tail(free)(orders[j]) = balance.marginals[j].values;
    task.start.col(j) = coordinates.in_column(j, design.col(j));
  }
  balance.smooth = std::make_shared<SmoothErrors>(grid, coordinates, design, random);
  if (free < 4) return;
  std::vector<bool> is_pinned(task.n);
  std::fill_n(is_pinned.begin(), task.fixed.rows(), true);
  for (Index j = 0; j < design.cols(); ++j) {
    if (balance.ridges.is_held[j] || !balance.smooth->is_continuous(j)) continue;
    Marginal& marginal = balance.marginals[j];
    auto values = task.start.col(j);
    const IndexVector order = ranking(values);
    marginal.is_rounded = false;
    marginal.floor = values(order.head(2)).mean();
    marginal.ceiling = values(order.tail(2)).mean();
    for (const IndexVector& inward : {order, IndexVector(order.reverse())}) {
      if (inward[0] < task.fixed.rows()) continue;
      // No other point could make up for one that is pinned in a corner.
      const auto unpinned =
          std::ranges::find_if(inward, [&](Index row) { return !is_pinned[row]; });
      const Index row = unpinned == inward.end() ? inward[0] : *unpinned;
      std::swap(values[row], values[inward[0]]);
      is_pinned[row] = true;
      marginal.pinned.push_back(row - task.fixed.rows());
    }
  }
}

}  // namespace

std::unique_ptr<Solver> balanced_descent(const Draws& draws, const QuantizeOptions& options,
                                         const QuantileGrid* grid) {
  const Index n = draws.n, dim = draws.values.cols();
  const Random random = Random(draws.seed).stream(0);
  const Shortlist pool = draws.compressed(DistanceKernel(), pool_size_for(n), random.stream(0));
  Coordinates coordinates(draws, pool);
  Balance balance{options.init, Ridges(draws, pool, coordinates)};
  Placement task{.options = options,
                 .n = n,
                 .scaling = draws.scaling,
                 .kernel = DistanceKernel(),
                 .pool = coordinates.points(draws.values, pool.rows),
                 .pool_weights = pool.weights,
                 .fixed = draws.values(draws.fixed, Eigen::indexing::all)};
  task.length =
      typical_distance(task.pool(systematic_places(pool.weights, 256), Eigen::indexing::all));

  const Selection selection(draws, pool, task.kernel, task.pool, random.stream(1));
  const bool all_move = draws.kept == 0 && std::ranges::count(balance.ridges.is_held, true) == 0;
  Exchanges exchanges = selection.balanced(coordinates, all_move);
  while (exchanges.advance()) {
  }
  task.start = task.pool(exchanges.chosen(), Eigen::indexing::all);
  const Vector radii = task.start.bottomRows(draws.free()).rowwise().norm();
  const bool are_rows = options.init.size() == 0;
  if (are_rows) {
    balance.rows = draws.values(pool.rows(exchanges.chosen()), Eigen::indexing::all);
  } else {
    task.start = coordinates.points(options.init, IndexVector::LinSpaced(n, 0, n - 1));
    separate(task.start, task.pool, random.stream(2));
    balance.ridges.is_held.assign(dim, false);
  }

  if (grid != nullptr && aims_at_smooth_functions(n, dim)) {
    // Springs this weak act only on detail that is finer than any of the smooth functions.
    find_marginals(draws, grid, coordinates, are_rows, 3e-5, random.stream(3), balance);
    aim_at_smooth_functions(*grid, coordinates, random.stream(4), task, balance);
    const Index steps = std::clamp<Index>(3 * n / 2, 300, 768);
    return std::make_unique<BalancedDescent>(task, balance.smooth,
                                             Descent::Patience{25, 0.005, steps}, balance);
  }
  // Stiffnesses are multiples of the energy distance's own against a shift. Its pull towards a
  // shell grows with the dimension, and falls with n.
  const double unit = 1 / task.length;
  find_marginals(draws, grid, coordinates, are_rows, unit / 10, random.stream(3), balance);
  balance.radii.emplace(radii, unit * std::min(1.0, 10.0 * dim / n));
  task.constant = selection.kernel->total;
  if (dim > 1 && 2 * dim <= n) balance.products.emplace(draws, coordinates, unit);
  const auto energy = std::make_shared<MMD>(kernel_mean(task.kernel, task.pool, task.pool_weights));
  return std::make_unique<BalancedDescent>(task, energy, Descent::Patience{10, 0.005, 200},
                                           std::move(balance));
}

}  // namespace radonflow::compression
