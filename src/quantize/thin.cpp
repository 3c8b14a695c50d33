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
  Candidates(const Draws& draws, const Pool& pool)
      : rows(pool.rows), values(rows.size(), draws.values.cols()) {
    backend::parallel_rows(rows.size(), 2 + 0.3 * values.cols(),
                           [&](Index i) { values.row(i) = draws.values.row(rows[i]); });
  }

  void publish(const Eigen::Ref<const IndexVector>& chosen, State& state) const {
    state.indices = rows(chosen);
    state.points = values(chosen, Eigen::indexing::all);
  }

  IndexVector rows;
  backend::Buffer values;
};

class Exchanging final : public Compression {
 public:
  Exchanging(std::string method, Candidates candidates, Exchanges exchanges)
      : Compression(std::move(method)),
        candidates_(std::move(candidates)),
        exchanges_(std::move(exchanges)) {}

 private:
  void advance(State& state) override {
    const bool more = exchanges_.advance();
    candidates_.publish(exchanges_.chosen(), state);
    if (!more) state.stop(Status::converged, "chose the rows");
  }

  Candidates candidates_;
  Exchanges exchanges_;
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
      chosen_[count_] = rows_->add(last, 1, costs_);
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

std::unique_ptr<Solver> stein_thinning(const Draws& draws, const MatrixView& scores, Index n,
                                       const std::optional<Kernel>& given) {
  const Kernel kernel =
      given ? given->or_bandwidth(draws.typical_length()) : IMQKernel(1.0);  // as in Riabiz et al.
  const Pool pool = draws.all();
  const Index size = pool.rows.size(), dim = scores.cols();
  const Scaling& scaling = draws.scaling;
  const double at_mode = stein_diagonal(kernel, Matrix::Zero(1, dim))[0];
  Vector first_costs(size);
  backend::parallel_rows(size, 2 + 0.3 * dim, [&](Index i) {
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
                                              first_costs, Vector(), n);
}

std::unique_ptr<Solver> herding(const Draws& draws, Index n, const ThinOptions& options) {
  const Kernel kernel = draws.fitted(options.kernel.value_or(GaussianKernel()), n);
  const Pool pool = draws.compressed(kernel, std::max(large_pool, 4 * n), Random(options.seed));
  auto rows = std::make_unique<PoolKernel>(kernel, draws.scaling.apply(draws.values, pool.rows),
                                           pool.weights);
  const Vector drift = -rows->means;
  return std::make_unique<Greedy<PoolKernel>>("herding", Candidates(draws, pool), std::move(rows),
                                              drift, drift, n);
}

std::unique_ptr<Solver> exchanging(const Draws& draws, Index n, const ThinOptions& options,
                                   Seed seed) {
  const bool is_auto = options.method == "auto", balances = is_auto && !options.kernel;
  const Kernel kernel =
      draws.fitted(balances ? DistanceKernel() : options.kernel.value_or(GaussianKernel()), n);
  const Random random(seed);
  // Marginals are matched against all the draws, but a kernel alone needs a larger pool.
  const Index wanted =
      is_auto ? pool_size_for(n) * (balances ? 1 : 2) : n << (options.oversampling + 1);
  const Index least = std::min(wanted, std::max(large_pool, 2 * n));
  const Pool pool = draws.compressed(kernel, least, random.stream(0));
  Selection selection(draws, pool, kernel, n, random.stream(1));
  return std::make_unique<Exchanging>(options.method, Candidates(draws, pool),
                                      balances  ? selection.with_marginals(6)
                                      : is_auto ? selection.by_kernel()
                                                : selection.by_kernel_thinning());
}

/// Distinct rows of equal weight give no row more than 1/n, so weight above that is misplaced.
std::string doubt_about(const Vector& weights, Index n) {
  const double excess = (weights.array() - 1 / static_cast<double>(n)).max(0.0).sum();
  if (excess < 0.25) return {};
  return text("the weights are too uneven for ", n,
              " distinct rows of equal weight: the draws are ", "worth only about ",
              std::round(1 / weights.squaredNorm()), ". Ask for fewer rows, or use quantize");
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
  require_enough_rows(n, weights);
  require(options.oversampling >= 0 && options.oversampling <= 16,
          "oversampling must be from 0 to 16, not ", options.oversampling);
  require(!options.target || given_scores.size() == 0, "give scores or a target, not both");
  const bool is_stein = options.method == "stein";

  if (options.target || given_scores.size() > 0) {
    require_memory(56.0 * draws.size(), "thinning with scores");
  }

  Preamble preamble{.doubt = is_stein ? "" : doubt_about(weights, n)};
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
                             .oversampling = options.oversampling};
  const auto seen = [settings](const MatrixView& values, const Vector& shares) {
    return Draws{values, shares,
                 Scaling::chosen(settings.standardize, settings.kernel, values, shares)};
  };
  std::unique_ptr<Solver> solver;
  if (is_stein) {
    solver = stein_thinning(seen(draws, weights), scores, n, options.kernel);
  } else if (options.method == "herding") {
    solver = herding(seen(draws, weights), n, options);
  } else {
    solver = in_parts(draws, weights, n, options.seed, options.method,
                      [=](const MatrixView& part, const Vector& shares, Index count, Seed seed) {
                        return exchanging(seen(part, shares), count, settings, seed);
                      });
  }
  return Run(with_preamble(std::move(preamble), std::move(solver)));
}

}  // namespace radonflow
