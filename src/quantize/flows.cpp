// The flows of `quantize`, which take a fixed number of Euler steps.
#include <cmath>

#include "backend/panels.hpp"
#include "backend/products.hpp"
#include "backend/rows.hpp"
#include "backend/sort.hpp"
#include "backend/threads.hpp"
#include "base/normal.hpp"
#include "core/checks.hpp"
#include "quantize/cells.hpp"
#include "quantize/placement.hpp"
#include "transport/directions.hpp"

namespace radonflow::compression {
namespace {

class QuantizingFlow : public Compression {
 protected:
  QuantizingFlow(Placement placement, Index default_steps)
      : Compression(placement.options.method),
        task_(std::move(placement)),
        steps_(task_.options.steps.value_or(default_steps)),
        points_(task_.start) {}

  /// `fading` is 1 for plain steps. Otherwise it falls from 1 to 0 over the run's second half.
  [[nodiscard]] virtual Matrix velocity(const Matrix& points, double fading, Random random) = 0;
  [[nodiscard]] virtual double natural_step() const = 0;

  [[nodiscard]] const Placement& task() const { return task_; }

 private:
  void advance(State& state) final {
    const QuantizeOptions& options = task_.options;
    if (state.steps == 0) {
      step_size_ = options.step_size ? *options.step_size : natural_step();
    } else {
      const double left =
          static_cast<double>(steps_ + 1 - state.steps) / static_cast<double>(steps_);
      const double fading = options.step_size ? 1 : std::min(1.0, 2 * left);
      Matrix v = velocity(points_, fading, Random(options.seed).stream(state.steps));
      v.topRows(task_.fixed.rows()).setZero();
      const double squares = backend::advance(points_, fading * step_size_, v, points_);
      require(std::isfinite(squares) || points_.allFinite(), "method '", options.method,
              "' diverged at step ", state.steps, ": use a smaller step_size");
      if (!options.step_size) points_ = task_.confined(points_);
      state.record({{"speed", std::sqrt(backend::sum_of_squares(v) / v.rows())}});
    }
    task_.publish(points_, state.steps == 0 ? task_.n : 0, state);
    if (state.steps == steps_) state.stop(Status::completed, text("took ", steps_, " steps"));
  }

  Placement task_;
  Index steps_;
  Matrix points_;
  double step_size_ = 0;
};

/// v_i = −∇f(x_i + noise · ξ_i), with f(x) = (1/n) Σ_j k(x, x_j) − ∫k(x, y) dπ(y).
/// The noise is that of Arbel, Korba, Salim and Gretton (2019).
class MmdFlow final : public QuantizingFlow {
 public:
  explicit MmdFlow(Placement placement) : QuantizingFlow(std::move(placement), 500) {}

 private:
  [[nodiscard]] Matrix velocity(const Matrix& points, double fading, Random random) override {
    const double noise = task().options.noise * fading;
    Matrix probes = points;
    if (noise > 0) probes += noise * random.normal_matrix(points.rows(), points.cols());
    const PointSet x(points);
    const Vector weights = normalised_weights("weights", Vector(), points.rows());
    return task().mean->field(probes).gradients -
           kernel_field(task().kernel, noise > 0 ? PointSet(probes) : x, x, weights).gradients;
  }

  /// One over the kernel's curvature near zero.
  [[nodiscard]] double natural_step() const override {
    const double r = task().length / 4;
    const PointSet ends(Matrix{{0.0}, {r}});
    const Matrix k = kernel_matrix(task().kernel, ends, ends);
    return r * r / (2 * (k(0, 0) - k(0, 1)));
  }
};

/// v(x) = avg_θ [T_θ(θ·x) − θ·x] θ, where T_θ sends the point of each rank to the mean of that cell
/// of the projected distribution.
class SlicedWassersteinFlow final : public QuantizingFlow {
 public:
  explicit SlicedWassersteinFlow(Placement placement)
      : QuantizingFlow(std::move(placement), 300),
        pool_(task().pool),
        is_weighted_(task().pool_weights.minCoeff() < task().pool_weights.maxCoeff()),
        normal_means_(task().n),
        projections_(directions_per_step, pool_.padded_count()) {
    const auto n = static_cast<double>(task().n);
    for (Index i = 0; i < task().n; ++i) {
      normal_means_[i] = n * (normal_density(normal_quantile(static_cast<double>(i) / n)) -
                              normal_density(normal_quantile(static_cast<double>(i + 1) / n)));
    }
  }

 private:
  static constexpr Index directions_per_step = 32, batch = 8;

  [[nodiscard]] Matrix velocity(const Matrix& points, double /*fading*/, Random random) override {
    const Index n = points.rows(), dim = points.cols();
    const Matrix directions = transport::random_directions(directions_per_step, dim, random.bits());
    Matrix moves = backend::product(directions, backend::transposed(points));
    backend::parallel_blocks(moves.rows(), batch, [&](Index first, Index size) {
      const auto some = directions.middleRows(first, size);
      const Matrix goals = task().gaussian ? normal_goals(some)
                                           : pool_goals(some, projections_.middleRows(first, size));
      for (Index k = 0; k < size; ++k) {
        auto row = moves.row(first + k);
        const IndexVector order = ranking(row);
        for (Index i = 0; i < n; ++i) row[order[i]] = goals(k, i) - row[order[i]];
      }
    });
    return backend::product(backend::transposed(moves), Matrix(directions / directions.rows()));
  }

  /// Under m random directions, a shift shrinks fastest with a step of md/(m + d − 1).
  [[nodiscard]] double natural_step() const override {
    const auto dim = static_cast<double>(task().start.cols());
    return directions_per_step * dim / (directions_per_step + dim - 1);
  }

  [[nodiscard]] Matrix pool_goals(const MatrixView& directions, MatrixSpan projections) const {
    const Index count = task().pool.rows();
    pool_.pair(backend::Pairing::dot, directions, projections);
    const bool is_sorted = !is_weighted_ && backend::try_sort_rows(projections, count);
    Matrix goals(directions.rows(), task().n);
    Vector sorted(count);
    for (Index k = 0; k < goals.rows(); ++k) {
      const auto values = projections.row(k).head(count);
      if (is_weighted_) {
        goals.row(k) = Cells(values, task().pool_weights, task().n).means();
      } else if (is_sorted) {
        write_cell_means(values, goals.row(k));
      } else {
        backend::sort(values.data(), count, sorted.data());
        write_cell_means(sorted, goals.row(k));
      }
    }
    return goals;
  }

  [[nodiscard]] Matrix normal_goals(const MatrixView& directions) const {
    const targets::Gaussian& gaussian = *task().gaussian;
    const Vector sds = transport::projected_sds(gaussian, directions);
    Matrix goals(directions.rows(), task().n);
    for (Index k = 0; k < goals.rows(); ++k) {
      goals.row(k) = directions.row(k).dot(gaussian.mean()) + sds[k] * normal_means_.array();
    }
    return goals;
  }

  backend::Panels pool_;
  bool is_weighted_;
  Vector normal_means_;
  backend::Buffer projections_;
};

}  // namespace

std::unique_ptr<Solver> mmd_flow(Placement placement) {
  return std::make_unique<MmdFlow>(std::move(placement));
}

std::unique_ptr<Solver> sliced_wasserstein_flow(Placement placement) {
  return std::make_unique<SlicedWassersteinFlow>(std::move(placement));
}

}  // namespace radonflow::compression
