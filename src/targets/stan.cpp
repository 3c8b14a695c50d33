#include "radonflow/stan.hpp"

#include <cmath>
#include <limits>
#include <mutex>
#include <utility>

#include "backend/threads.hpp"
#include "core/checks.hpp"
#include "targets/bridgestan.hpp"
#include "targets/stan_text.hpp"

namespace radonflow {
namespace {

using bridgestan::Model;
using bridgestan::Outcome;
using SharedModel = std::shared_ptr<const Model>;

constexpr Index rows_per_generator = 16;  // Stan's generator is slow to seed
constexpr double nanoseconds_per_row = 1000;
constexpr double infinity = std::numeric_limits<double>::infinity();

/// Builds a model when it is first asked for.
std::function<const Model&()> lazily(std::function<SharedModel()> build) {
  return [build = std::move(build), mutex = std::make_shared<std::mutex>(),
          built = SharedModel()]() mutable -> const Model& {
    const std::lock_guard lock(*mutex);
    if (!built) built = build();
    return *built;
  };
}

}  // namespace

/// A compiled library serves every purpose. stanli takes a program for each.
struct StanTarget::Engine {
  explicit Engine(SharedModel main)
      : model(std::move(main)),
        parameter_count(std::ssize(model->names(false, false))),
        constrained_count(std::ssize(model->names(true, false))) {}

  SharedModel model;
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
  auto engine = std::make_shared<Engine>(load(posterior));
  if (posterior != program) engine->generating = lazily([=] { return load(program); });
  engine->with_constants = lazily([=] { return load(with_constants(posterior)); });
  return StanTarget(std::move(engine));
}

double StanTarget::evaluate_point(const VectorView& point, VectorSpan score) const {
  double log_density = 0;
  Outcome failure = engine_->model->gradient(point.data(), log_density, score.data());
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
  backend::parallel_rows(points.rows(), nanoseconds_per_row, [&](Index i) {
    const double* point = points.row(i).data();
    const Outcome failure = rewritten != nullptr
                                ? rewritten->gradient(point, log_density[i], Vector(dim()).data())
                                : engine_->model->log_density_with_constants(point, log_density[i]);
    if (failure) require(!failure->is_fault, failure->message);
    if (failure || std::isnan(log_density[i])) log_density[i] = -infinity;
  });
  return log_density;
}

Matrix StanTarget::constrain(const MatrixView& points) const {
  require(points.cols() == dim(), "points must have ", dim(), " columns, not ", points.cols());
  Matrix values = Matrix::Constant(points.rows(), engine_->constrained_count, std::nan(""));
  backend::parallel_rows(points.rows(), nanoseconds_per_row, [&](Index i) {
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
  backend::parallel_blocks(points.rows(), rows_per_generator, nanoseconds_per_row, generate_block);
  std::erase(failures, "");
  return {std::move(values), failures.empty() ? "" : failures.front()};
}

Matrix StanTarget::unconstrain(const MatrixView& values) const {
  require(values.cols() >= parameter_count(), "values must have a column for each of the ",
          parameter_count(), " parameters, but has ", values.cols());
  Matrix points(values.rows(), dim());
  backend::parallel_rows(values.rows(), nanoseconds_per_row, [&](Index i) {
    const Outcome failure = engine_->model->unconstrain(values.row(i).data(), points.row(i).data());
    if (failure) throw std::invalid_argument(text("draw ", i + 1, ": ", failure->message));
    require(points.row(i).allFinite(), "draw ", i + 1,
            " lies on a bound. If it was rounded onto it, save more digits (CmdStan's sig_figs)");
  });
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
