#include "quantize/request.hpp"

#include <algorithm>
#include <vector>

#include "balancing/lottery.hpp"
#include "core/checks.hpp"
#include "quantize/scaling.hpp"

namespace radonflow::compression {
namespace {

bool are_equal_where_positive(const Vector& weights) {
  return (weights.array() == 0 || weights.array() == weights.maxCoeff()).all();
}

}  // namespace

Vector Request::open_weights() const {
  Vector open = weights;
  open(fixed).setZero();
  return open;
}

void require_enough_rows(Index n, const Vector& weights) {
  const Index rows = (weights.array() > 0).count();
  require(n <= rows || !are_equal_where_positive(weights), "n is ", n, ", but the draws have only ",
          rows, rows == 1 ? " row" : " rows", rows < weights.size() ? " of positive weight" : "");
}

void settle_heavy_rows(const MatrixView& draws, double least_due, Request& request) {
  Vector& weights = request.weights;
  const auto n = static_cast<double>(request.n);
  const auto rows = static_cast<double>((weights.array() > 0).count());
  const bool are_even =
      weights.maxCoeff() < std::min(1 / n, 2 / rows) || are_equal_where_positive(weights);
  if (are_even || n * weights.maxCoeff() < least_due || request.free() == 0) return;

  // Each heavy row, and the light ones together, are due what the kept rows have not used up.
  Vector counts = Vector::Zero(weights.size());
  for (const Index row : request.fixed) ++counts[row];
  std::vector<Index> heavy;
  double light_due = 0;
  for (Index row = 0; row < weights.size(); ++row) {
    if (n * weights[row] >= least_due) {
      heavy.push_back(row);
    } else {
      light_due += n * weights[row] - counts[row];
    }
  }
  const IndexVector places = Eigen::Map<IndexVector>(heavy.data(), std::ssize(heavy));
  Vector due = (n * weights(places) - counts(places)).cwiseMax(0.0);
  due *= static_cast<double>(request.free()) / (due.sum() + std::max(light_due, 0.0));
  const IndexVector won = balancing::lottery(Scaling(draws, weights).apply(draws, places), due,
                                             Random(request.seed).stream(~Seed{1}));

  Index end = request.fixed.size();
  request.fixed.conservativeResize(end + won.sum());
  for (Index i = 0; i < won.size(); end += won[i++]) {
    request.fixed.segment(end, won[i]).setConstant(places[i]);
  }
  const Vector shares = (counts(places) + won.cast<double>()) / n;
  weights(places).setZero();
  if (weights.sum() > 0) weights = weights / weights.sum() * std::max(1 - shares.sum(), 0.0);
  weights(places) = shares;
  weights /= weights.sum();
}

}  // namespace radonflow::compression
