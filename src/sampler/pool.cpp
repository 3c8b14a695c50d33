#include "sampler/pool.hpp"

#include <cmath>
#include <utility>

#include "balancing/balanced_rows.hpp"
#include "core/particles.hpp"
#include "estimates/calibration.hpp"

namespace radonflow {
namespace {

/// A rejected move repeats a draw. Its weight goes to one copy, so that no point is chosen twice.
Vector without_repeats(const Harvest& harvest, Vector weights) {
  const Matrix& points = harvest.draws.points;
  for (Index i = harvest.chains; i < weights.size(); ++i) {
    if (points.row(i) == points.row(i - harvest.chains))
      weights[i] += std::exchange(weights[i - harvest.chains], 0);
  }
  return weights;
}

/// Chains that are stuck may leave fewer than n distinct draws, which are then repeated.
IndexVector choose_rows(const Matrix& columns, const Vector& weights, Index n, Random random) {
  const Index available = (weights.array() > 0).count();
  const IndexVector chosen = balanced_rows(columns, weights, std::min(n, available), random);
  return IndexVector::NullaryExpr(n, [&](Index i) { return chosen[i * chosen.size() / n]; });
}

}  // namespace

Pool pool_of(std::vector<Harvest> harvests, const Vector& shares, Index n, Random random) {
  Pool pool;
  pool.regions = std::ssize(harvests);
  for (const Harvest& harvest : harvests) {
    if (!pool.finding) pool.finding = harvest.finding;
    pool.meets_walls |= harvest.meets_walls;
  }

  Matrix columns, estimates, weights;
  for (Index k = 0; k < pool.regions; ++k) {
    Harvest& harvest = harvests[k];
    if (harvest.weights.size() == 0) harvest.weights = plain_weights(harvest.columns.rows());
    append_rows(weights, shares[k] * without_repeats(harvest, harvest.weights.rowwise().mean()));
    if (pool.regions == 1) {
      columns = std::move(harvest.columns);
    } else {
      append_rows(columns, harvest.columns);
      append_rows(estimates, shares[k] * harvest.weights);
    }
  }
  pool.reference = pool.regions > 1 ? Reference(columns, estimates) : harvests[0].reference;
  const IndexVector chosen = choose_rows(columns, weights.col(0), n, random.stream(1));

  const Index* next = chosen.data();
  for (Index first = 0; const Harvest& harvest : harvests) {
    std::vector<Index> own;
    for (; next != chosen.data() + n && *next < first + harvest.draws.points.rows(); ++next)
      own.push_back(*next - first);
    if (!own.empty()) append(pool.rows, harvest.map.to_target(rows_of(harvest.draws, own)));
    first += harvest.draws.points.rows();
  }
  pool.rows.weights.setConstant(n, 1.0 / n);
  pool.rows_errors =
      pool.reference.compare(columns(chosen, Eigen::seqN(0, columns.cols())), pool.rows.weights, 0)
          .average;
  Index heaviest = 0;
  shares.maxCoeff(&heaviest);
  pool.map = std::move(harvests[heaviest].map);
  return pool;
}

void Pool::persist(Archive& archive) {
  Vector errors = rows_errors;
  archive("rows", rows);
  archive("rows_errors", errors);
  archive("reference", reference);
  archive("map", map);
  archive("regions", regions);
  archive("meets_walls", meets_walls);
  archive("finding", finding);
  archive("search_note", search_note);
  archive("log_integral", log_integral);
  rows_errors = errors;
}

}  // namespace radonflow
