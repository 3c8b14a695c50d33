#include "radonflow/thin.hpp"

#include <cmath>

#include "backend/buffer.hpp"
#include "backend/kernel_rows.hpp"
#include "core/checks.hpp"
#include "quantize/compression.hpp"
#include "quantize/parts.hpp"
#include "quantize/scores.hpp"
#include "quantize/selection.hpp"
#include "radonflow/pair_sums.hpp"

namespace radonflow {
namespace {

using namespace compression;
using backend::KernelRows;
using backend::PackedRows;

/// Every pair in a pool is compared, so no method asks for more rows than this unless n needs them.
constexpr Index large_pool = 16384;

/// The rows that a solver may pick.
struct Candidates {
  Candidates(const Draws& draws, const Shortlist& pool)
      : rows(pool.rows), fixed(pool.fixed), values(rows.size(), draws.values.cols()) {
    backend::parallel_for(rows.size(), [&](Index i) { values.row(i) = draws.values.row(rows[i]); });
  }

  void publish(const Eigen::Ref<const IndexVector>& chosen, State& state) const {
    state.indices = rows(chosen);
    state.points = values(chosen, Eigen::indexing::all);
  }

  IndexVector rows, fixed;
  backend::Buffer values;
};

class Exchanging final : public Compression {
 public:
  Exchanging(std::string method, Candidates candidates, Exchanges exchanges, Index kept)
      : Compression(std::move(method)),
        candidates_(std::move(candidates)),
        exchanges_(std::move(exchanges)),
        kept_(kept) {}

 private:
  void advance(State& state) override {
    const bool more = exchanges_.advance();
    candidates_.publish(exchanges_.chosen(), state);
    if (more) return;
    sort_by_index(kept_, state);
    state.stop(Status::converged, "chose the rows");
  }

  Candidates candidates_;
  Exchanges exchanges_;
  Index kept_;
};

/// Picks the row of least cost, and adds that row's kernel values to every cost. With t rows
/// picked, herding's cost is Σ_i k(x, x_i) − (t + 1) ∫k(x, y) dπ(y), and Stein thinning's is Σ_i
/// k_π(x, x_i) + k_π(x, x)/2.
template <class Rows>
class Greedy final : public Compression {
 public:
  /// `drift` is added to the costs after each pick. With one, no row is picked twice.
  Greedy(std::string method, Candidates candidates, std::unique_ptr<Rows> rows,
         const Vector& first_costs, Vector drift, Index n)
      : Compression(std::move(method)),
        candidates_(std::move(candidates)),
        rows_(std::move(rows)),
        costs_(rows_->padded(first_costs)),
        drift_(std::move(drift)),
        chosen_(n) {
    chosen_[0] = std::min_element(costs_.begin(), costs_.end()) - costs_.begin();
    chosen_.head(candidates_.fixed.size()) = candidates_.fixed;
  }

 private:
  void advance(State& state) override {
    // Steps lengthen with the count, so that publishing after each takes linear time in all.
    for (const Index end = std::min(chosen_.size(), count_ + 1 + count_ / 64); count_ < end;
         ++count_) {
      const Index last = chosen_[count_ - 1];
      if (drift_.size() > 0) {
        costs_.head(drift_.size()) += drift_;
        costs_[last] = INFINITY;
      }
      const Index best = rows_->add(last, 1, costs_);
      if (count_ >= candidates_.fixed.size()) chosen_[count_] = best;
    }
    candidates_.publish(chosen_.head(count_), state);
    if (count_ == chosen_.size()) state.stop(Status::converged, "chose the rows");
  }

  Candidates candidates_;
  std::unique_ptr<Rows> rows_;
  Vector costs_, drift_;
  IndexVector chosen_;
  Index count_ = 1;
};

std::unique_ptr<Solver> stein_thinning(const Draws& draws, const MatrixView& scores,
                                       const std::optional<Kernel>& given) {
  const Kernel kernel =
      given ? given->or_bandwidth(draws.typical_length()) : IMQKernel(1.0);  // as in Riabiz et al.
  const Shortlist pool = draws.all();
  const Index size = pool.rows.size(), dim = scores.cols();
  const Scaling& scaling = draws.scaling;
  const double at_mode = stein_diagonal(kernel, Matrix::Zero(1, dim))[0];
  Vector first_costs(size);
  backend::parallel_for(size, [&](Index i) {
    const auto score = scores.row(pool.rows[i]).cwiseProduct(scaling.scales().transpose());
    first_costs[i] = (at_mode + score.squaredNorm()) / 2;
  });
  auto rows = std::make_unique<KernelRows>(
      kernel,
      PackedRows(size, dim,
                 [&](Index i) {
                   return (draws.values.row(pool.rows[i]) - scaling.centre().transpose())
                       .cwiseProduct(scaling.inverse_scales().transpose());
                 }),
      PackedRows(size, dim, [&](Index i) {
        return scores.row(pool.rows[i]).cwiseProduct(scaling.scales().transpose());
      }));
  return std::make_unique<Greedy<KernelRows>>("stein", Candidates(draws, pool), std::move(rows),
                                              first_costs, Vector(), draws.n);
}

std::unique_ptr<Solver> herding(const Draws& draws, const std::optional<Kernel>& given) {
  const Kernel kernel = draws.fitted(given.value_or(GaussianKernel()));
  const Shortlist pool =
      draws.compressed(kernel, std::max(large_pool, 4 * draws.n), Random(draws.seed));
  auto rows = std::make_unique<PoolKernel>(kernel, draws.scaling.apply(draws.values, pool.rows),
                                           pool.weights);
  const Vector drift = -rows->means;
  return std::make_unique<Greedy<PoolKernel>>("herding", Candidates(draws, pool), std::move(rows),
                                              drift, drift, draws.n);
}

std::unique_ptr<Solver> exchanging(const Draws& draws, const ThinOptions& options) {
  const Index n = draws.n;
  const bool is_auto = options.method == "auto", balances = is_auto && !options.kernel;
  const Kernel kernel =
      draws.fitted(balances ? DistanceKernel() : options.kernel.value_or(GaussianKernel()));
  const Random random(draws.seed);
  // Marginals are matched against all the draws, but a kernel alone needs a larger pool.
  const Index wanted =
      is_auto ? pool_size_for(n) * (balances ? 1 : 2) : n << (options.oversampling + 1);
  const Index least = std::min(wanted, std::max(large_pool, 2 * n));
  const Shortlist pool = draws.compressed(kernel, least, random.stream(0));
  const auto solver = [&](Exchanges exchanges) {
    return std::make_unique<Exchanging>(options.method, Candidates(draws, pool),
                                        std::move(exchanges), draws.kept);
  };
  if (balances) {
    const Coordinates coordinates(draws, pool);
    const Selection selection(draws, pool, kernel, coordinates.points(draws.values, pool.rows),
                              random.stream(1));
    return solver(selection.balanced(coordinates, false));
  }
  Selection selection(draws, pool, kernel, draws.scaling.apply(draws.values, pool.rows),
                      random.stream(1));
  return solver(is_auto ? selection.by_kernel() : selection.by_kernel_thinning());
}

void require_kept_rows(const IndexVector& keep, Index n, Index rows) {
  require(keep.size() <= n, "keep has ", keep.size(), " rows, but n, which counts them too, is ",
          n);
  require((keep.array() >= 0 && keep.array() < rows).all(), "keep must hold rows from 0 to ",
          rows - 1);
}

}  // namespace

Run start_thinning(const MatrixView& draws, Index n, const ThinOptions& options) {
  return start_thinning(draws, options.scores, n, options);
}

Run start_thinning(const MatrixView& draws, const MatrixView& given_scores, Index n,
                   const ThinOptions& options) {
  require_method(options.method, {"auto", "herding", "stein", "kernel-thinning"});
  require_points("draws", draws);
  Vector weights = normalised_weights("weights", options.weights, draws.rows());
  require(n >= 1, "n must be at least 1, not ", n);
  require_enough_rows(n, weights);
  require_memory(24.0 * n * (1 + draws.cols()), text("thinning to ", n, " rows"));
  require_kept_rows(options.keep, n, draws.rows());
  require(options.oversampling >= 0 && options.oversampling <= 16,
          "oversampling must be from 0 to 16, not ", options.oversampling);
  require(!options.target || given_scores.size() == 0, "give scores or a target, not both");
  const bool is_stein = options.method == "stein";

  const bool has_scores = options.target || given_scores.size() > 0;
  require_categories(options.categories, draws.cols(),
                     options.method == "auto" && !options.kernel && !has_scores);
  if (has_scores) require_memory(56.0 * draws.size(), "thinning with scores");

  Preamble preamble;
  Matrix evaluated;
  if (options.target) {
    evaluated = scores_of_draws(*options.target, draws, weights);
    preamble.n_gradients = draws.rows();
    require_enough_rows(n, weights);
  }
  const MatrixView evaluated_view(evaluated);
  const MatrixView& scores = options.target ? evaluated_view : given_scores;
  if (scores.size() > 0) {
    require(scores.rows() == draws.rows() && scores.cols() == draws.cols(), "scores have shape (",
            scores.rows(), ", ", scores.cols(), "), but the draws have (", draws.rows(), ", ",
            draws.cols(), ")");
    require_points("scores", scores);
    if (!is_stein) weights = stein_weights(draws, scores, weights);
  }
  require(!is_stein || scores.size() > 0, "method 'stein' needs scores");

  // The copy that the parts keep leaves out the arrays.
  const ThinOptions settings{.method = options.method,
                             .kernel = options.kernel,
                             .standardize = options.standardize,
                             .oversampling = options.oversampling,
                             .categories = options.categories};
  const auto seen = [settings](const MatrixView& values, const Request& request) {
    return Draws{request, values,
                 Scaling::chosen(settings.standardize, settings.kernel, values, request.weights),
                 settings.categories};
  };
  Request request{
      .weights = std::move(weights), .n = n, .fixed = options.keep, .seed = options.seed};
  if (!is_stein) settle_heavy_rows(draws, 0.25, request);
  std::unique_ptr<Solver> solver;
  if (is_stein) {
    solver = stein_thinning(seen(draws, request), scores, options.kernel);
  } else if (options.method == "herding") {
    solver = herding(seen(draws, request), options.kernel);
  } else {
    solver = in_parts(draws, request, options.method, Output::rows,
                      [=](const MatrixView& part, const Request& own) {
                        return exchanging(seen(part, own), settings);
                      });
  }
  return Run(with_preamble(std::move(preamble), std::move(solver)));
}

}  // namespace radonflow
