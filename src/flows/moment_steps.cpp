#include "flows/moment_steps.hpp"

#include "backend/products.hpp"
#include "backend/rows.hpp"

namespace radonflow {
namespace {

using backend::multiply;
using backend::transposed;

constexpr Index largest_second_order_dim = 512;
constexpr Index smallest_third_order_dim = 6;  // below it, frames soon reach every third moment
constexpr double most_third_order_work = 5e7;
constexpr double least_useful_rate = 0.2;

struct Scratch {
  backend::ColumnMoments moments;
  Vector ones;
  Matrix centred, second, products, third, moves;
};

void add_second_order(Scratch& work, const MatrixView& scores, double rate, MatrixSpan velocity) {
  const Index n = scores.rows();
  Matrix& map = work.second;
  map.resize(scores.cols(), scores.cols());
  multiply(transposed(scores), work.centred, map);
  for (Index j = 0; j < map.rows(); ++j) {
    map(j, j) = rate * (map(j, j) / n + 1) / 4;  // half, as the slices also mend variances
    for (Index k = 0; k < j; ++k) map(j, k) = map(k, j) = rate * (map(j, k) + map(k, j)) / (4 * n);
  }
  multiply(work.centred, map, work.moves);
  velocity += work.moves;
}

void add_third_order(Scratch& work, const MatrixView& scores, double rate, MatrixSpan velocity) {
  const Index n = scores.rows();
  const Index dim = scores.cols();
  work.products.resize(n, dim * (dim + 1) / 2);
  // Pairs with k < l stand for two terms of the sum, so squares are scaled by 1/√2.
  for (Index i = 0; i < n; ++i) {
    const auto x = work.centred.row(i);
    for (Index l = 0, first = 0; l < dim; first += ++l) {
      work.products.row(i).segment(first, l) = x[l] * x.head(l);
      work.products(i, first + l) = std::sqrt(0.5) * (x[l] * x[l] - work.moments.variance()[l]);
    }
  }
  backend::map_rows(scores, work.moments.score_mean(), work.ones, Vector(), work.moves);
  work.third.resize(work.products.cols(), dim);
  multiply(transposed(work.products), work.moves, work.third);
  multiply(work.products, work.third, work.moves);
  velocity += rate / (3 * n) * work.moves;
}

}  // namespace

void add_moment_steps(const Particles& whitened, MatrixSpan velocity) {
  const Index n = whitened.points.rows();
  const Index dim = whitened.points.cols();
  if (dim <= 2 || dim > largest_second_order_dim || n <= 2 * dim) return;
  thread_local Scratch work;
  work.moments.measure(whitened.points, whitened.scores, whitened.weights);
  const double excess_spread = std::max(1.0, work.moments.variance().maxCoeff());
  const double rate = 1 / ((1 + std::max(0.0, work.moments.misfit())) * excess_spread);
  if (!(rate > least_useful_rate / 4)) return;

  work.ones.setOnes(dim);
  work.centred.resize(n, dim);
  work.moves.resize(n, dim);
  backend::map_rows(whitened.points, work.moments.mean(), work.ones, Vector(), work.centred);
  add_second_order(work, whitened.scores, rate, velocity);
  const double pairs = dim * (dim + 1) / 2.0;
  if (dim >= smallest_third_order_dim && n >= 1.5 * pairs &&
      n * pairs * dim <= most_third_order_work && rate > least_useful_rate) {
    add_third_order(work, whitened.scores, rate * rate, velocity);
  }
}

}  // namespace radonflow
