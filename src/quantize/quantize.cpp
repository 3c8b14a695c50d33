#include "radonflow/quantize.hpp"

#include <algorithm>
#include <cmath>

#include "balancing/balanced_rows.hpp"
#include "core/checks.hpp"
#include "quantize/balanced_descent.hpp"
#include "quantize/parts.hpp"
#include "quantize/placement.hpp"
#include "quantize/scores.hpp"
#include "radonflow/sample.hpp"

namespace radonflow {
namespace {

using namespace compression;

using targets::Gaussian;

bool is_any(std::string_view method, std::initializer_list<std::string_view> names) {
  return std::find(names.begin(), names.end(), method) != names.end();
}
bool uses_scores(std::string_view method) { return is_any(method, {"ksd", "stein-points"}); }
bool is_greedy(std::string_view method) { return is_any(method, {"herding", "stein-points"}); }

/// Checks the options, and settles the method and the scaling where they depend on other options.
QuantizeOptions settled(QuantizeOptions options, Index n, Index dim) {
  require_method(options.method, {"auto", "mmd", "ksd", "mmd-flow", "energy", "sliced-wasserstein",
                                  "herding", "stein-points"});
  if (options.method == "auto" && options.kernel) options.method = "mmd";
  const std::string& method = options.method;
  const auto refuse = [&](bool given, std::string_view option) {
    require(!given, "method '", method, "' takes no ", option);
  };
  refuse(options.kernel && is_any(method, {"energy", "sliced-wasserstein"}), "kernel");
  refuse(options.step_size && !is_any(method, {"mmd-flow", "sliced-wasserstein"}), "step_size");
  refuse(options.noise != 0 && method != "mmd-flow", "noise");
  refuse(options.steps && is_greedy(method), "steps: it takes one for each point");

  require(n >= 1, "n must be at least 1, not ", n);
  require_memory(400.0 * n * dim, text("quantizing to ", n, " points"));
  require(options.steps.value_or(0) >= 0, "steps must not be negative");
  if (options.step_size) require_positive("step_size", *options.step_size);
  if (options.noise != 0) require_positive("noise", options.noise);
  if (options.init.size() > 0) {
    require_points("init", options.init);
    const Index rows = options.init.rows();
    require(options.init.cols() == dim && (is_greedy(method) ? rows <= n : rows == n),
            "init has shape (", rows, ", ", options.init.cols(), "), but ", n, " points in ", dim,
            " dimensions are asked for");
  }
  if (options.keep.size() > 0) {
    require_points("keep", options.keep);
    require(options.init.size() == 0, "give init or keep, not both");
    require(options.keep.cols() == dim, "keep has ", options.keep.cols(), " columns, not ", dim);
    require(options.keep.rows() <= n, "keep has ", options.keep.rows(),
            " points, but n, which counts them too, is ", n);
  }
  options.keep.conservativeResize(options.keep.size() > 0 ? options.keep.rows() : 0, dim);
  require_categories(options.categories, dim,
                     method == "auto" && !options.target && options.init.size() == 0);
  if (options.step_size && !options.standardize) options.standardize = false;
  return options;
}

Kernel kernel_of(const QuantizeOptions& options) {
  if (options.kernel) return *options.kernel;
  if (is_any(options.method, {"energy", "sliced-wasserstein"})) return DistanceKernel();
  return uses_scores(options.method) ? Kernel(IMQKernel()) : Kernel(GaussianKernel());
}

/// Whether the method has all that it needs in the target, and uses draws only to start.
bool is_exact_for(const Target& target, const QuantizeOptions& options) {
  if (options.method == "sliced-wasserstein") return dynamic_cast<const Gaussian*>(&target);
  return uses_scores(options.method) ||
         (options.method != "auto" && has_closed_form(kernel_of(options), target));
}

Gaussian scaled(const Gaussian& gaussian, const Scaling& scaling) {
  const Vector mean = scaling.apply(gaussian.mean().transpose()).row(0);
  const Vector& factors = scaling.inverse_scales();
  if (gaussian.is_diagonal()) {
    return {mean, Matrix(gaussian.variances().cwiseProduct(factors.cwiseAbs2()).transpose())};
  }
  return {mean, Matrix(gaussian.covariance().cwiseProduct(factors * factors.transpose()))};
}

void use_closed_form(const Target& target, Placement& task) {
  if (const auto* gaussian = dynamic_cast<const Gaussian*>(&target)) {
    task.gaussian = scaled(*gaussian, task.scaling);
    task.mean = kernel_mean(task.kernel, *task.gaussian);
  } else if (const auto* mixture = dynamic_cast<const targets::GaussianMixture*>(&target)) {
    std::vector<Gaussian> components;
    for (const Gaussian& part : mixture->components()) {
      components.push_back(scaled(part, task.scaling));
    }
    task.mean = kernel_mean(task.kernel, targets::GaussianMixture(components, mixture->weights()));
  } else {
    task.mean = kernel_mean(task.kernel, target);
  }
}

/// Where the points may lie: within the unit cube, or else within the range of the draws, unless a
/// target says where it has density.
Matrix box_of(const Draws& draws, const Target* exact, bool is_cube) {
  if (exact && !is_cube) return {};
  Matrix box(2, draws.values.cols());
  box.row(0).setConstant(is_cube ? 0 : INFINITY);
  box.row(1).setConstant(is_cube ? 1 : -INFINITY);
  for (Index row = 0; row < draws.values.rows(); ++row) {
    if (draws.weights[row] == 0) continue;
    box.row(0) = box.row(0).cwiseMin(draws.values.row(row));
    box.row(1) = box.row(1).cwiseMax(draws.values.row(row));
  }
  return box;
}

Matrix starting_points(const Placement& task, Random random) {
  const QuantizeOptions& options = task.options;
  const bool has_init = options.init.size() > 0;
  Matrix points = task.scaling.apply(has_init ? options.init : task.fixed);
  if (is_greedy(options.method)) return points;
  if (const Index free = task.n - points.rows(); free > 0) {
    const bool repeats = task.pool_weights.maxCoeff() * static_cast<double>(free) > 1;
    const IndexVector rows = repeats ? systematic_places(task.pool_weights, free)
                                     : balanced_rows(task.pool, task.pool_weights, free, random);
    points.conservativeResize(task.n, Eigen::NoChange);
    points.bottomRows(free) = task.pool(rows, Eigen::indexing::all);
  }
  separate(points, task.pool, random);
  return points;
}

/// `exact` is the target, if `is_exact_for` it.
std::unique_ptr<Solver> named_solver(const MatrixView& values, const Request& request,
                                     const QuantizeOptions& options, const Target* exact) {
  const Index n = request.n;
  const bool is_cube = dynamic_cast<const targets::UniformCube*>(exact) != nullptr;
  const Draws draws{request, values,
                    Scaling::chosen(is_cube ? false : options.standardize, options.kernel, values,
                                    request.weights)};
  double length = draws.typical_length();
  // Under a narrow Stein kernel, points huddle where the score is small.
  const Kernel kernel = uses_scores(options.method) ? kernel_of(options).or_bandwidth(length)
                                                    : draws.fitted(kernel_of(options));
  const Random random = Random(options.seed).stream(0);
  const Shortlist pool = draws.compressed(kernel, pool_size_for(n), random.stream(0));
  if (kernel.family != Kernel::Family::distance) {
    length = std::min(length, kernel.bandwidth.value_or(1));
  }

  Placement task{.options = options,
                 .n = n,
                 .scaling = draws.scaling,
                 .kernel = kernel,
                 .pool = draws.scaling.apply(values, pool.rows),
                 .pool_weights = pool.weights,
                 .fixed = options.keep,
                 .length = length,
                 .is_exact = exact != nullptr};
  const std::string& method = options.method;
  if (uses_scores(method)) {
    task.target = std::make_shared<ScaledTarget>(*exact, task.scaling);
  } else if (exact) {
    use_closed_form(*exact, task);
  } else {
    task.mean = kernel_mean(kernel, task.pool, task.pool_weights);
  }
  task.box = box_of(draws, exact, is_cube);
  task.start = starting_points(task, random.stream(1));

  if (method == "mmd-flow") return mmd_flow(std::move(task));
  if (method == "sliced-wasserstein") return sliced_wasserstein_flow(std::move(task));
  return is_greedy(method) ? greedy_points(std::move(task)) : descent(std::move(task));
}

/// `grid` has the laws behind the draws, if they are independent ones.
std::unique_ptr<Solver> default_solver(const MatrixView& values, Request request,
                                       const QuantizeOptions& options,
                                       const std::shared_ptr<const QuantileGrid>& grid) {
  const auto start = [options, grid](const MatrixView& part, const Request& own) {
    const Scaling scaling = Scaling::chosen(options.standardize, {}, part, own.weights);
    return balanced_descent({own, part, scaling, options.categories}, options, grid.get());
  };
  if (options.init.size() > 0) return start(values, request);
  settle_heavy_rows(values, 1, request);
  return in_parts(values, request, options.method, Output::points, start);
}

std::unique_ptr<Solver> solver_for(const MatrixView& values, const Vector& weights, Index n,
                                   QuantizeOptions options, const Target* exact,
                                   const std::shared_ptr<const QuantileGrid>& grid = {}) {
  options.weights = {};
  Request request{.weights = normalised_weights("weights", weights, values.rows()),
                  .n = n,
                  .seed = options.seed};
  if (options.method != "auto") return named_solver(values, request, options, exact);
  const Index kept = options.keep.rows();
  if (kept == 0) return default_solver(values, request, options, grid);

  // The kept points become fixed rows that weigh nothing.
  Matrix all = large_matrix(values.rows() + kept, values.cols());
  all << values, options.keep;
  request.weights.conservativeResizeLike(Vector::Zero(all.rows()));
  request.fixed = IndexVector::LinSpaced(kept, values.rows(), all.rows() - 1);
  request.kept = kept;
  return default_solver(all, request, options, grid);
}

/// Enough exact draws that their own error hardly shows in n points.
Index plenty_for(Index n, Index dim) {
  return std::max(8 * n, std::min(std::clamp<Index>(1024 * n, 1 << 15, 1 << 18), (1 << 24) / dim));
}

void require_no_draws_options(const QuantizeOptions& options) {
  require(options.weights.size() == 0 && !options.target && options.categories.size() == 0,
          "weights, scores and categories go with draws, not with a target or laws");
}

/// Runs the default sampler, and then quantizes its points.
class AfterSampling final : public Compression {
 public:
  AfterSampling(const Target& target, Index n, QuantizeOptions options)
      : Compression(options.method),
        target_(target),
        n_(n),
        options_(std::move(options)),
        sampling_(start_sampling(
            target, {.n_particles = std::max<Index>(4 * n, 2048), .seed = options_.seed})) {}

  void persist(Archive& archive) override {
    archive("sampling", sampling_);
    if (sampling_.state().status != Status::running) archive("placing", placing());
  }

  [[nodiscard]] std::string revision() const override {
    return Compression::revision() + " after " + sampling_.solver().revision();
  }

  [[nodiscard]] Particles regions() const override {
    const Particles found = placing_ ? Particles() : sampling_.solver().regions();
    return found.points.size() > 0 ? found : sampling_.state();
  }

  void go_on_from(const Particles& regions) override { sampling_.solver().go_on_from(regions); }

 private:
  [[nodiscard]] bool resumes_by_replay() const override { return false; }

  void advance(State& state) override {
    const bool is_sampling = sampling_.state().status == Status::running;
    Run& run = is_sampling ? sampling_ : placing();
    const State& inner = run.state();
    const Index gradients_before = inner.n_gradients;
    run.step();
    state.n_gradients += inner.n_gradients - gradients_before;
    state.message = inner.message;
    if (is_sampling) return;
    state.points = inner.points;
    state.history = inner.history;
    if (state.history.contains("n_gradients")) {
      const auto earlier = static_cast<double>(state.n_gradients - inner.n_gradients);
      for (double& count : state.history["n_gradients"]) count += earlier;
    }
    state.status = inner.status;
  }

  Run& placing() {
    if (placing_) return *placing_;
    const State& sample = sampling_.state();
    const Target* exact = uses_scores(options_.method) ? &target_ : nullptr;
    return placing_.emplace(
        with_preamble({.doubt = sample.status == Status::not_converged ? sample.message : ""},
                      solver_for(sample.points, sample.weights, n_, options_, exact)));
  }

  const Target& target_;
  Index n_;
  QuantizeOptions options_;
  Run sampling_;
  std::optional<Run> placing_;
};

}  // namespace

Run start_quantizing(const MatrixView& draws, Index n, const QuantizeOptions& given) {
  require_points("draws", draws);
  Vector weights = normalised_weights("weights", given.weights, draws.rows());
  const QuantizeOptions options = settled(given, n, draws.cols());
  require_enough_rows(n - options.keep.rows(), weights);
  const bool is_exact = uses_scores(options.method);
  require(options.target || !is_exact, "method '", options.method,
          "' needs a target: pass one in place of the draws, or as scores");
  Preamble preamble;
  if (options.target) {
    const Matrix scores = scores_of_draws(*options.target, draws, weights);
    preamble.n_gradients = draws.rows();
    require_enough_rows(n - options.keep.rows(), weights);
    if (!is_exact) weights = stein_weights(draws, scores, weights);
  }
  return Run(with_preamble(
      preamble, solver_for(draws, weights, n, options, is_exact ? options.target : nullptr)));
}

Run start_quantizing(const Target& target, Index n, const QuantizeOptions& given) {
  require_no_draws_options(given);
  const QuantizeOptions options = settled(given, n, target.dim());
  if (options.method == "auto" && dynamic_cast<const targets::UniformCube*>(&target)) {
    const IndependentLaws sides(target.dim(), [](const Vector& levels) { return levels; });
    return start_quantizing(sides, n, options);
  }
  const auto* distribution = dynamic_cast<const targets::Distribution*>(&target);
  if (!distribution) {
    // A descent from given points, with a given bandwidth, has no use for draws.
    const bool is_set = options.method == "ksd" && options.init.size() > 0 && options.kernel &&
                        options.kernel->bandwidth && !options.standardize.value_or(false);
    if (!is_set) return Run(std::make_unique<AfterSampling>(target, n, options));
    const Matrix around = options.init + *options.kernel->bandwidth *
                                             Random(options.seed).normal_matrix(n, target.dim());
    return Run(solver_for(around, {}, n, options, &target));
  }
  const bool is_exact = is_exact_for(target, options);
  const Index count = is_exact ? std::max<Index>(8 * n, 4096) : plenty_for(n, target.dim());
  const Matrix draws = distribution->draw(count, Random(options.seed).stream(~Seed{}));
  return Run(solver_for(draws, {}, n, options, is_exact ? &target : nullptr));
}

Run start_quantizing(const IndependentLaws& laws, Index n, const QuantizeOptions& given) {
  require(!laws.empty(), "there must be at least one law");
  require_no_draws_options(given);
  const Index dim = std::ssize(laws);
  const QuantizeOptions options = settled(given, n, dim);
  require(!uses_scores(options.method), "method '", options.method,
          "' needs a target's scores, which laws do not give");
  const auto grid = std::make_shared<const QuantileGrid>(laws, n);
  const bool only_starts = options.method == "auto" && aims_at_smooth_functions(n, dim);
  const Index count = only_starts ? std::max<Index>(8 * n, 2048) : plenty_for(n, dim);
  const Matrix draws = grid->draw(count, Random(options.seed).stream(~Seed{}));
  return Run(solver_for(draws, {}, n, options, nullptr, grid));
}

}  // namespace radonflow
