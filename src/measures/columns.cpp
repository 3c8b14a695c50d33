#include "measures/columns.hpp"

#include <vector>

#include "backend/sort.hpp"
#include "backend/threads.hpp"

namespace radonflow {
namespace {

/// Lane 0 holds the sets as they are, and each other lane one random deal of their rows.
constexpr int lanes = 16;
using Lanes = Eigen::Array<double, 1, lanes>;
using LaneRows = Eigen::Array<double, Eigen::Dynamic, lanes, Eigen::RowMajor>;

Vector joined(const auto& first, const auto& second) {
  Vector both(first.size() + second.size());
  both << first, second;
  return both;
}

Vector pooled_weights(const Vector& a, const Vector& b) {
  return joined(a * a.size(), b * b.size()) / (a.size() + b.size());
}

}  // namespace

Vector column_widths(const MatrixView& x, const Vector& a, const MatrixView& y, const Vector& b) {
  const Vector weights = pooled_weights(a, b);
  Vector widths(x.cols());
  backend::parallel_for(x.cols(), [&](Index j) {
    const Vector values = joined(x.col(j), y.col(j));
    const auto range = [](const auto& v) { return v.maxCoeff() - v.minCoeff(); };
    const bool one_is_constant =
        range(values.head(a.size())) == 0 || range(values.tail(b.size())) == 0;
    const double rounding = (one_is_constant ? 1e-5 : 1e-14) * std::abs(values[0]);
    widths[j] = range(values) <= rounding
                    ? 0
                    : weights.dot((values.array() - weights.dot(values)).abs().matrix());
  });
  return widths;
}

WorstColumn worst_column(const MatrixView& x, const Vector& a, const MatrixView& y, const Vector& b,
                         const Vector& widths, Random random) {
  const Vector weights = pooled_weights(a, b);
  const Index count = weights.size();
  LaneRows jumps(count, lanes);
  Vector dealt = joined(a, -b);
  for (int lane = 0; lane < lanes; ++lane) {
    jumps.col(lane) = dealt;
    for (Index i = 1; i < count; ++i) std::swap(dealt[i], dealt[random.below(i + 1)]);
  }

  LaneRows squares = LaneRows::Zero(x.cols(), lanes);
  backend::parallel_for(x.cols(), [&](Index j) {
    if (widths[j] == 0) return;
    Vector sorted(count);
    std::vector<Index> order(count);
    backend::sort(joined(x.col(j), y.col(j)).data(), count, sorted.data(), order.data());
    Lanes difference = Lanes::Zero(), total = Lanes::Zero();
    double below = 0, spread = 0, dealt_spread = 0;  // a deal gives every row the same chance
    for (Index k = 1; k < count; ++k) {
      const double gap = sorted[k] - sorted[k - 1], share = static_cast<double>(k) / count;
      difference += jumps.row(order[k - 1]);
      below += weights[order[k - 1]];
      total += gap * difference.square();
      spread += gap * below * (1 - below);
      dealt_spread += gap * share * (1 - share);
    }
    squares.row(j) = total / dealt_spread;
    squares(j, 0) = spread > 0 ? total[0] / spread : 0;
  });

  WorstColumn worst;
  worst.square = squares.col(0).maxCoeff(&worst.column);
  worst.mean_square = squares.rightCols(lanes - 1).colwise().maxCoeff().mean();
  return worst;
}

}  // namespace radonflow
