#include "radonflow/stan.hpp"

#include <atomic>
#include <chrono>
#include <cmath>
#include <limits>
#include <mutex>
#include <utility>

#include "backend/threads.hpp"
#include "core/checks.hpp"
#include "core/particles.hpp"
#include "radonflow/execution.hpp"
#include "targets/bridgestan.hpp"
#include "targets/stan_text.hpp"

namespace radonflow {
namespace {

using bridgestan::Model;
using bridgestan::Outcome;
using SharedModel = std::shared_ptr<const Model>;

constexpr Index rows_per_generator = 16;  // Stan's generator is slow to seed
constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr std::chrono::milliseconds time_for_copies{200};

/// Builds a model when it is first asked for.
std::function<const Model&()> lazily(std::function<SharedModel()> build) {
  return [build = std::move(build), mutex = std::make_shared<std::mutex>(),
          built = SharedModel()]() mutable -> const Model& {
    const std::lock_guard lock(*mutex);
    if (!built) built = build();
    return *built;
  };
}

struct Span {
  Index first, size;
};

/// The unit vectors in an unconstrained point: runs of length 1 whose scale changes no value.
std::vector<Span> unit_vectors(const StanTarget& target, const Matrix& point) {
  constexpr double rounding = 2e-3;
  const auto parameters = [&](const Matrix& x) -> Matrix {
    return target.constrain(x).leftCols(target.parameter_count());
  };
  const Matrix values = parameters(point);
  std::vector<Span> spans;
  for (Index first = 0; first < target.dim(); ++first) {
    double squared = 0;
    for (Index end = first + 1; end <= target.dim() && squared < 1 + rounding; ++end) {
      squared += point(0, end - 1) * point(0, end - 1);
      if (std::abs(squared - 1) > rounding) continue;
      Matrix doubled = point;
      doubled.middleCols(first, end - first) *= 2;
      if (parameters(doubled) != values) continue;
      spans.push_back({first, end - first});
      first = end - 1;
      break;
    }
  }
  return spans;
}

}  // namespace

/// A compiled library serves every purpose. stanli takes a program for each.
struct StanTarget::Engine {
  explicit Engine(SharedModel main)
      : model(std::move(main)),
        parameter_count(std::ssize(model->names(false, false))),
        constrained_count(std::ssize(model->names(true, false))) {}

  SharedModel model;
  std::vector<SharedModel> copies{model};  // which the threads share out for their gradients
  Index parameter_count, constrained_count;
  std::function<const Model&()> generating = [this]() -> const Model& { return *model; };
  std::function<const Model&()> with_constants;  // if `model` cannot keep them

  std::mutex rejection_mutex;
  std::string last_rejection;
};

StanTarget::StanTarget(const std::string& library, const std::string& data, Seed seed)
    : StanTarget(std::make_shared<Engine>(std::make_shared<Model>(library, data, seed))) {}

StanTarget::StanTarget(std::shared_ptr<Engine> engine)
    : PointwiseTarget(engine->model->dim()), engine_(std::move(engine)) {}

StanTarget StanTarget::interpreted(const std::string& stanli, const std::string& program,
                                   const std::string& data, Seed seed) {
  const auto load = [=](const std::string& variant) {
    return std::make_shared<const Model>(stanli, bridgestan::stanli_data(stanli, variant, data),
                                         seed);
  };
  // stanli runs the generated quantities whenever it constrains, and gives nothing if they fail.
  const std::string posterior = without_generated_quantities(program);
  const auto start = std::chrono::steady_clock::now();
  auto engine = std::make_shared<Engine>(load(posterior));
  // Each call into one of stanli's models takes a lock, for which quick gradients would queue.
  const auto each = std::chrono::steady_clock::now() - start;
  for (int count = 1; count < thread_count() && count * each < time_for_copies; ++count) {
    engine->copies.push_back(load(posterior));
  }
  if (posterior != program) engine->generating = lazily([=] { return load(program); });
  engine->with_constants = lazily([=] { return load(with_constants(posterior)); });
  return StanTarget(std::move(engine));
}

double StanTarget::evaluate_point(const VectorView& point, VectorSpan score) const {
  double log_density = 0;
  static std::atomic<std::size_t> threads_seen = 0;
  thread_local const std::size_t thread = threads_seen++;
  const Model& model = *engine_->copies[thread % engine_->copies.size()];
  Outcome failure = model.gradient(point.data(), log_density, score.data());
  if (!failure) return log_density;
  require(!failure->is_fault, failure->message);
  if (const std::unique_lock lock(engine_->rejection_mutex, std::try_to_lock); lock) {
    engine_->last_rejection = std::move(failure->message);
  }
  score.setZero();
  return -infinity;
}

Vector StanTarget::log_density_with_constants(const MatrixView& points) const {
  require(points.cols() == dim(), "points must have ", dim(), " columns, not ", points.cols());
  const Model* rewritten = engine_->with_constants ? &engine_->with_constants() : nullptr;
  Vector log_density(points.rows());
  backend::parallel_for(points.rows(), [&](Index i) {
    const double* point = points.row(i).data();
    const Outcome failure = rewritten != nullptr
                                ? rewritten->gradient(point, log_density[i], Vector(dim()).data())
                                : engine_->model->log_density_with_constants(point, log_density[i]);
    if (failure) require(!failure->is_fault, failure->message);
    if (failure || std::isnan(log_density[i])) log_density[i] = -infinity;
  });
  return log_density;
}

double StanTarget::dropped_constant(const MatrixView& points) const {
  const Index count = std::min<Index>(points.rows(), 64);
  const Matrix few = points(Eigen::seqN(0, count, points.rows() / count), Eigen::seqN(0, dim()));
  const Eigen::ArrayXd without = evaluated(*this, few).log_density;
  const Eigen::ArrayXd dropped = log_density_with_constants(few).array() - without;
  Index best = 0;  // where rounding matters least
  without.abs().minCoeff(&best);
  const Eigen::ArrayXd rounding = 1e-9 * (1 + without.abs() + std::abs(dropped[best]));
  require(((dropped - dropped[best]).abs() <= rounding || !without.isFinite()).all(),
          "the terms that `~` drops from this model are not one constant, as when it stands in a "
          "branch on a parameter. For the evidence, write `target += normal_lpdf(y | ...)` there");
  return dropped[best];
}

Matrix StanTarget::constrain(const MatrixView& points) const {
  require(points.cols() == dim(), "points must have ", dim(), " columns, not ", points.cols());
  Matrix values = Matrix::Constant(points.rows(), engine_->constrained_count, std::nan(""));
  backend::parallel_for(points.rows(), [&](Index i) {
    engine_->model->constrain(points.row(i).data(), values.row(i).data(), nullptr);
  });
  return values;
}

StanTarget::Generated StanTarget::generate(const MatrixView& points, Seed seed) const {
  require(points.cols() == dim(), "points must have ", dim(), " columns, not ", points.cols());
  const Model& generating = engine_->generating();
  Matrix values = Matrix::Constant(points.rows(), std::ssize(names()), std::nan(""));
  std::vector<std::string> failures(backend::block_count(points.rows(), rows_per_generator));
  const auto generate_block = [&](Index first, Index size) {
    const auto generator =
        generating.new_generator(static_cast<unsigned>(Random(seed).stream(first).bits() >> 33));
    for (Index i = first + size - 1; i >= first; --i) {
      const double* point = points.row(i).data();
      double* row = values.row(i).data();
      if (const Outcome failure = generating.constrain(point, row, generator.get())) {
        failures[first / rows_per_generator] = failure->message;
        engine_->model->constrain(point, row, nullptr);  // keeps the parameters
      }
    }
  };
  backend::parallel_blocks(points.rows(), rows_per_generator, generate_block);
  std::erase(failures, "");
  return {std::move(values), failures.empty() ? "" : failures.front()};
}

Matrix StanTarget::unconstrain(const MatrixView& values) const {
  require(values.cols() >= parameter_count(), "values must have a column for each of the ",
          parameter_count(), " parameters, but has ", values.cols());
  Matrix points(values.rows(), dim());
  backend::parallel_for(values.rows(), [&](Index i) {
    const Outcome failure = engine_->model->unconstrain(values.row(i).data(), points.row(i).data());
    if (failure) throw std::invalid_argument(text("draw ", i + 1, ": ", failure->message));
    require(points.row(i).allFinite(), "draw ", i + 1,
            " lies on a bound. If it was rounded onto it, save more digits (CmdStan's sig_figs)");
  });
  if (points.rows() == 0) return points;
  // Stan makes a unit vector from a point whose length is that of a standard normal vector.
  Random random(0);
  for (const auto [first, size] : unit_vectors(*this, points.topRows(1))) {
    const Vector lengths = random.normal_matrix(points.rows(), size).rowwise().norm();
    points.middleCols(first, size).array().colwise() *= lengths.array();
  }
  return points;
}

std::vector<std::string> StanTarget::names() const {
  return engine_->generating().names(true, true);
}

Index StanTarget::parameter_count() const { return engine_->parameter_count; }

std::string StanTarget::last_rejection() const {
  const std::lock_guard lock(engine_->rejection_mutex);
  return engine_->last_rejection;
}

}  // namespace radonflow
