#include "search/walls.hpp"

#include <cmath>

#include "core/particles.hpp"
#include "core/statistics.hpp"

namespace radonflow {
namespace {

constexpr int bisections = 48;
constexpr Index witnesses = 8, looks_beyond = 24;
constexpr double look_growth = 1.25;
constexpr double reach = 8;  // in standard deviations, beyond the outermost point

/// A wall lies between these two values of one coordinate.
struct Bracket {
  Index coordinate;
  double inside, outside;
};

/// The log density at `point` with each bracket's coordinate moved that share of the way out.
Vector probe(const Target& target, const VectorView& point, const std::vector<Bracket>& brackets,
             double share) {
  Matrix moved = point.transpose().replicate(std::ssize(brackets), 1);
  for (Index k = 0; k < moved.rows(); ++k) {
    const auto& [coordinate, inside, outside] = brackets[k];
    moved(k, coordinate) = (1 - share) * inside + share * outside;
  }
  return evaluated(target, std::move(moved)).log_density;
}

void keep_if_zero_is(bool zero, const Vector& log_density, std::vector<Bracket>& brackets) {
  std::vector<Bracket> kept;
  for (Index k = 0; k < log_density.size(); ++k) {
    if ((log_density[k] == -INFINITY) == zero) kept.push_back(brackets[k]);
  }
  brackets = std::move(kept);
}

}  // namespace

BoundedTarget Box::around(const Target& target) const {
  const std::shared_ptr<const Target> unowned(std::shared_ptr<const Target>(), &target);
  return {unowned, lower, upper};
}

void Box::persist(Archive& archive) {
  archive("lower", lower);
  archive("upper", upper);
}

Matrix Box::those_inside(const Matrix& points) const {
  std::vector<Index> rows;
  for (Index i = 0; i < points.rows(); ++i) {
    const auto point = points.row(i).transpose().array();
    if ((point > lower.array() && point < upper.array()).all()) rows.push_back(i);
  }
  return points(rows, Eigen::seqN(0, points.cols()));
}

Box find_walls(const Target& target, const MatrixView& points, const Matrix& seen,
               const Budget& budget) {
  Box box{Vector::Constant(target.dim(), -INFINITY), Vector::Constant(target.dim(), INFINITY)};
  if (!budget.allows(2 * target.dim())) return box;
  const Vector spread = column_variances(points).cwiseSqrt();
  std::vector<Bracket> brackets;
  for (Index j = 0; j < target.dim(); ++j) {
    const double lowest = points.col(j).minCoeff();
    const double highest = points.col(j).maxCoeff();
    brackets.push_back({j, lowest, lowest - reach * spread[j]});
    brackets.push_back({j, highest, highest + reach * spread[j]});
  }
  const Vector first = points.row(0);
  keep_if_zero_is(true, probe(target, first, brackets, 1), brackets);
  if (!budget.allows(std::ssize(brackets) * (bisections + 2 * witnesses + looks_beyond) +
                     seen.rows()))
    return box;
  for (int bisection = 0; bisection < bisections; ++bisection) {
    const Vector log_density = probe(target, first, brackets, 0.5);
    for (Index k = 0; k < log_density.size(); ++k) {
      auto& [coordinate, inside, outside] = brackets[k];
      (log_density[k] == -INFINITY ? outside : inside) = 0.5 * inside + 0.5 * outside;
    }
  }
  for (Index witness = 0; witness < witnesses; ++witness) {
    const Vector point = points.row((witness + 1) * (points.rows() - 1) / witnesses);
    keep_if_zero_is(false, probe(target, point, brackets, 0), brackets);
    keep_if_zero_is(true, probe(target, point, brackets, 1), brackets);
  }

  for (Index look = 0; look < looks_beyond; ++look) {
    std::vector<Bracket> further = brackets;
    for (auto& [coordinate, inside, outside] : further)
      outside += std::copysign(spread[coordinate] * std::pow(look_growth, look), outside - inside);
    keep_if_zero_is(true, probe(target, first, further, 1), brackets);
  }

  const Vector levels = evaluated(target, seen).log_density;
  for (const auto& [coordinate, inside, outside] : brackets) {
    const Eigen::ArrayXd beyond =
        (seen.col(coordinate).array() - outside) * std::copysign(1, outside - inside);
    if ((beyond > 0 && levels.array().isFinite()).any()) continue;
    (outside < inside ? box.lower : box.upper)[coordinate] = outside;
  }
  return box;
}

}  // namespace radonflow
