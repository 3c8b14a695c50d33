#include "estimates/calibration.hpp"

#include <array>
#include <cmath>

#include "backend/elementwise.hpp"
#include "backend/products.hpp"
#include "backend/rows.hpp"
#include "backend/threads.hpp"
#include "core/linear_algebra.hpp"
#include "core/statistics.hpp"

namespace radonflow {
namespace {

using backend::product;
using backend::transposed;

constexpr Index rows_for_each_variate = 20, most_shapes = 8;
constexpr double most_work = 6e9;  // rows × variates²
constexpr double shape_reach = 2.5;

/// In order of use: d for the means, d + 1 for the variances, `shapes` for each marginal, and one
/// for each pair of coordinates.
struct Plan {
  Index dim, shapes = 0;
  bool variances = false, pairs = false;

  Plan(Index dim, Index budget) : dim(dim), variances(2 * dim + 1 <= budget) {
    pairs = dim * (dim - 1) / 2 + 6 * dim < budget;
    if (variances) shapes = std::min(most_shapes, (budget - size()) / dim);
  }
  [[nodiscard]] Index size() const {
    return dim + (variances ? dim + 1 : 0) + shapes * dim + (pairs ? dim * (dim - 1) / 2 : 0);
  }
};

/// The control variates of every second draw, a block at a time, with a row for each variate.
class Variates {
 public:
  static constexpr Index block = 128;

  Variates(const MatrixView& points, const MatrixView& scores, const Matrix& directions,
           const Plan& plan)
      : points_(points), scores_(scores), directions_(directions), plan_(plan) {}

  /// Of the draws 2k + half, for `size` values of k from `first` on. The next call overwrites it.
  [[nodiscard]] Eigen::Map<Matrix> at(Index half, Index first, Index size) const {
    const Index dim = plan_.dim;
    const auto columns_of = [&](const MatrixView& all) {
      const Eigen::Map<const Matrix, 0, Eigen::OuterStride<>> rows(
          all.row(2 * first + half).data(), size, dim, {2 * all.outerStride()});
      std::pair<Matrix, Matrix> plain_and_marginal{Matrix(dim, size), Matrix()};
      backend::transpose(rows, plain_and_marginal.first);
      plain_and_marginal.second = directions_.size() > 0
                                      ? product(directions_, plain_and_marginal.first)
                                      : plain_and_marginal.first;
      return plain_and_marginal;
    };
    const auto [points, positions] = columns_of(points_);
    const auto [scores, slopes] = columns_of(scores_);
    const auto z = points.array(), s = scores.array(), p = positions.array(), a = slopes.array();

    thread_local backend::Scratch scratch;
    auto variates = scratch.matrix(plan_.size(), size);
    Index filled = 0;
    const auto next = [&](Index rows) {
      return variates.middleRows((filled += rows) - rows, rows);
    };
    next(dim) = s;
    if (plan_.variances) {
      next(dim) = p * a + 1;
      next(1) = (z * s + 1).colwise().sum();
    }
    const double width = 2 * shape_reach / std::max<Index>(plan_.shapes, 1);
    for (Index k = 0; k < plan_.shapes; ++k) {
      backend::ramp_variates(positions.data(), slopes.data(), positions.size(),
                             k * width - shape_reach, width, next(dim).data());
    }
    for (Index j = 1; j < dim && plan_.pairs; ++j) {
      for (Index k = 0; k < j; ++k) next(1) = z.row(j) * s.row(k) + s.row(j) * z.row(k);
    }
    return variates;
  }

 private:
  const MatrixView &points_, &scores_;
  const Matrix& directions_;
  Plan plan_;
};

constexpr Index groups_in_half = group_count / 2;

/// Sums over some draws of one half: of each variate in each group, and of their products.
struct Sums {
  Matrix by_group, products;  // only the lower half of the second is whole

  explicit Sums(Index size)
      : by_group(Matrix::Zero(size, groups_in_half)), products(Matrix::Zero(size, size)) {}

  void add(const Eigen::Map<Matrix>& variates) {
    static const Matrix memberships = Matrix::Identity(groups_in_half, groups_in_half)
                                          .replicate(Variates::block / groups_in_half, 1);
    backend::add_product(1, variates, memberships.topRows(variates.cols()), by_group);
    for (Index left = 0, size = variates.rows(); left < size; left += 32) {
      const Index width = std::min<Index>(32, size - left);
      backend::add_product(1, variates.bottomRows(size - left),
                           transposed(variates.middleRows(left, width)),
                           products.block(left, left, size - left, width));
    }
  }
};

/// Whether each mean is within chance of zero. The ratios follow Student's t.
bool means_vanish(const Matrix& group_means) {
  const Eigen::ArrayXd ratios = column_means(group_means).array().square() * (group_count - 1) /
                                (column_variances(group_means).array() + 1e-300);
  return (ratios < 22 + 5 * std::log(ratios.size())).all();
}

Matrix plain_weights(Index rows) {
  Matrix weights = large_matrix(rows, group_count);
  backend::parallel_for(rows, [&](Index i) {
    weights.row(i).setZero();
    weights(i, i % group_count) = 1.0 * group_count / rows;
  });
  return weights;
}

}  // namespace

std::optional<Matrix> calibrated_weights(const MatrixView& points, const MatrixView& scores,
                                         const Matrix& directions) {
  const Index n = points.rows(), rows = n / 2;
  const Index budget = std::min<Index>(n / rows_for_each_variate, std::sqrt(most_work / n));
  if (points.cols() > budget) return {};
  const Plan plan(points.cols(), budget);
  const Variates variates(points, scores, directions, plan);
  const Index size = plan.size(), parts = size > 300 ? 4 : 8;

  // Even parts serve the even draws, and odd parts the odd ones.
  const auto for_each_block = [&](const auto& body) {
    backend::parallel_for(parts, [&](Index part) {
      for (Index first = part / 2 * Variates::block; first < rows;
           first += parts / 2 * Variates::block) {
        body(part, first, variates.at(part % 2, first, std::min(Variates::block, rows - first)));
      }
    });
  };
  std::vector<Sums> sums(parts, Sums(size));
  for_each_block([&](Index part, Index /*first*/, const auto& block) { sums[part].add(block); });
  for (Index part = 2; part < parts; ++part) {
    sums[part % 2].by_group += sums[part].by_group;
    sums[part % 2].products += sums[part].products;
  }
  Matrix group_means(group_count, size);  // those of the even half first
  group_means << sums[0].by_group.transpose(), sums[1].by_group.transpose();
  group_means *= 1.0 * group_count / n;
  if (!means_vanish(group_means)) return {};

  // A draw's weight in a group of the other half is offsets − slopes · (its variates).
  std::array<Matrix, 2> slopes, offsets;
  backend::parallel_for(2, [&](Index half) {
    const Matrix mean =
        column_means(group_means.middleRows(half * groups_in_half, groups_in_half)).transpose();
    Matrix& gram = sums[half].products;
    backend::add_product(-rows, transposed(mean), mean, gram);
    gram.diagonal() = gram.diagonal().array() * (1 + 0.02 * size / n) + 1e-9;
    const auto factors = Cholesky::of(gram);
    if (!factors) return;
    slopes[half] =
        product(factors->inverse,
                transposed(group_means.middleRows((1 - half) * groups_in_half, groups_in_half)));
    offsets[half] = product(mean, slopes[half]);
  });
  if (slopes[0].size() == 0 || slopes[1].size() == 0) return {};

  Matrix weights = plain_weights(n);
  for_each_block([&](Index part, Index first, const auto& block) {
    const Index half = part % 2;
    const Matrix shifts = product(transposed(block), slopes[half]);
    for (Index i = 0; i < shifts.rows(); ++i) {
      weights(2 * (first + i) + half, Eigen::seqN(1 - half, groups_in_half, 2)) =
          offsets[half] - shifts.row(i);
    }
  });
  if (!std::isfinite(backend::sum_of_squares(weights))) return {};
  return weights;
}

}  // namespace radonflow
