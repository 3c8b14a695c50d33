// With t points placed, the next one minimises
//
//   kernel herding:  Σ_i k(x, x_i) − (t + 1) ∫k(x, y) dπ(y)
//   Stein points:    Σ_i k_π(x, x_i) + k_π(x, x)/2
//
// These have many local minima. Their values are kept up to date on a pool of draws, and L-BFGS
// goes on from the best draw in each of a few parts of the pool.
#include <cmath>

#include "backend/kernel_rows.hpp"
#include "core/checks.hpp"
#include "quantize/placement.hpp"
#include "quantize/scores.hpp"
#include "solvers/lbfgs.hpp"

namespace radonflow::compression {
namespace {

constexpr Index most_starts = 4;
constexpr int most_search_steps = 15;

class GreedyPoints final : public Compression {
 public:
  explicit GreedyPoints(Placement placement)
      : Compression(placement.options.method),
        task_(std::move(placement)),
        points_(Matrix::Zero(task_.n, task_.pool.cols())),
        scores_(Matrix::Zero(task_.n, task_.pool.cols())) {}

  void persist(Archive& archive) override {
    archive("start", task_.start);
    archive("points", points_);
    archive("scores", scores_);
    archive("count", count_);
    archive("costs", costs_);
    archive("pool", task_.pool);  // another instruction set may reduce the draws to other rows
    archive("pool_mean", pool_mean_);
    archive("pool_scores", pool_scores_);
    if (archive.restoring() && count_ > 0) pack_pool();
  }

  void go_on_from(const Particles& regions) override {
    task_.start = task_.scaling.apply(regions.points);
  }

 private:
  [[nodiscard]] bool resumes_by_replay() const override { return false; }

  void advance(State& state) override {
    if (!rows_) begin();
    if (count_ < task_.n) place(search());
    task_.publish(points_.topRows(count_), task_.options.init.rows(), state);
    if (count_ == task_.n) state.stop(Status::converged, "placed the points");
  }

  void begin() {
    if (task_.target) {
      Vector weights = task_.pool_weights;
      pool_scores_ = scores_of_draws(*task_.target, task_.pool, weights);
      const Vector diagonal = stein_diagonal(task_.kernel, pool_scores_);
      costs_ = (weights.array() > 0).select(diagonal / 2, INFINITY);
    } else {
      pool_mean_ = task_.mean->values(task_.pool);
      costs_ = -pool_mean_;
    }
    pack_pool();
    for (Index i = 0; i < task_.start.rows(); ++i) place(task_.start.row(i));
  }

  void pack_pool() {
    rows_.emplace(task_.kernel, backend::PackedRows(task_.pool),
                  task_.target ? backend::PackedRows(pool_scores_) : backend::PackedRows());
    costs_ = rows_->padded(costs_.head(task_.pool.rows()));
  }

  void place(const Matrix& point) {
    points_.row(count_) = point;
    if (task_.target) {
      Vector weight = Vector::Ones(1);
      scores_.row(count_) = scores_of_draws(*task_.target, point, weight);
    }
    costs_.head(pool_mean_.size()) -= pool_mean_;
    rows_->add(points_.row(count_).transpose(), scores_.row(count_).transpose(), 1, costs_);
    ++count_;
  }

  /// The next point, as one row.
  Matrix search() {
    const Index rows = task_.pool.rows();
    std::vector<Index> best;
    for (Index part = 0; part < most_starts; ++part) {
      Index row = std::min(part, rows - 1);
      for (Index i = row; i < rows; i += most_starts) row = costs_[i] < costs_[row] ? i : row;
      if (std::isfinite(costs_[row])) best.push_back(row);
    }

    // Before the first point there is a stand-in of weight zero.
    const Index size = std::max<Index>(count_, 1);
    if (count_ == 0) points_.row(0) = task_.pool.row(0);
    const Vector weights = Vector::Constant(size, count_ > 0 ? 1 : 0);
    const PointSet placed = task_.target ? PointSet(points_.topRows(size), scores_.topRows(size))
                                         : PointSet(points_.topRows(size));

    // The starts do not interact, so one search on the sum of their costs moves them all.
    Matrix winner = task_.pool.row(best.at(0));
    double least = INFINITY;
    const auto objective = [&](const Matrix& x, Matrix& gradient) {
      const Field field =
          task_.target ? stein_costs(x, placed, weights) : herding_costs(x, placed, weights);
      for (Index i = 0; i < x.rows(); ++i) {
        if (!(field.values[i] < least)) continue;
        least = field.values[i];
        winner = x.row(i);
      }
      gradient = field.gradients;
      return field.values.sum();
    };
    Lbfgs descent(confined(task_, objective),
                  task_.confined(task_.pool(best, Eigen::indexing::all)), 0.02 * task_.length);
    for (int step = 0; step < most_search_steps && descent.step(); ++step) {
    }
    return winner;
  }

  [[nodiscard]] Field herding_costs(const Matrix& x, const PointSet& placed,
                                    const Vector& weights) const {
    const Field push = kernel_field(task_.kernel, PointSet(x), placed, weights);
    const Field pull = task_.mean->field(x);
    const auto count = static_cast<double>(count_ + 1);
    return {push.values - count * pull.values, push.gradients - count * pull.gradients};
  }

  [[nodiscard]] Field stein_costs(const Matrix& x, const PointSet& placed,
                                  const Vector& weights) const {
    Vector log_density(x.rows());
    Matrix scores(x.rows(), x.cols());
    task_.target->evaluate(x, log_density, scores);
    if (!log_density.allFinite() || !scores.allFinite()) {
      return {Vector::Constant(x.rows(), INFINITY), Matrix::Zero(x.rows(), x.cols())};
    }
    const SteinField field = stein_field(task_.kernel, PointSet(x, scores), placed, weights);
    // k_π(x, x) is |s|² plus a constant.
    return {
        field.values + scores.rowwise().squaredNorm() / 2,
        field.by_point + hessian_products(*task_.target, x, field.by_score + scores, task_.length)};
  }

  Placement task_;
  Matrix points_, scores_, pool_scores_;
  Index count_ = 0;
  std::optional<backend::KernelRows> rows_;  // of the pool
  Vector costs_, pool_mean_;
};

}  // namespace

std::unique_ptr<Solver> greedy_points(Placement placement) {
  return std::make_unique<GreedyPoints>(std::move(placement));
}

}  // namespace radonflow::compression
