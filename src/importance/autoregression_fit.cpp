#include <cmath>
#include <optional>

#include "backend/products.hpp"
#include "backend/threads.hpp"
#include "core/linear_algebra.hpp"
#include "importance/autoregression.hpp"
#include "importance/weights.hpp"

namespace radonflow {
namespace {

using backend::product;
using backend::transposed;
using Eigen::ArrayXd;

constexpr Index most_partners = 8;  // earlier coordinates whose products are tried
constexpr double most_picked = 12, points_for_each_term = 12;
constexpr double least_gain = 4;  // in log likelihood, beyond what the best of many has by chance
constexpr double rounding = 1e-14;

/// Unlike y², it has light tails, and moves one for one with the log scale.
ArrayXd log_size(const ArrayXd& y) { return (y.square() + 0.1).log() / 2; }

/// Weighted least squares on the first `forced` candidates, and then on whichever lowers the
/// residual most, while that pays. It is a Cholesky factorisation that picks its pivots.
Terms forward_selection(const Inputs& inputs, const Terms& candidates, Index forced,
                        const ArrayXd& response, const ArrayXd& weights, double size) {
  const Index count = candidates.size();
  const Index most =
      forced + Index(std::clamp((size - forced) / points_for_each_term, 0.0, most_picked));
  const ArrayXd roots = weights.sqrt();
  Matrix rows(count + 1, roots.size());
  for (Index k = 0; k < count; ++k) rows.row(k) = candidates.term(k, inputs) * roots;
  rows.row(count) = response * roots;
  const Matrix forced_products = product(rows, transposed(rows.topRows(forced)));
  const ArrayXd squares = rows.rowwise().squaredNorm();
  ArrayXd rest = squares, shared = rows.lazyProduct(rows.row(count).transpose());

  Matrix factor = Matrix::Zero(count + 1, most);
  std::vector<Index> chosen;
  for (Index step = 0; step < most; ++step) {
    Index k = step;
    if (step >= forced) {
      const ArrayXd explained = (rest > 1e-10 * squares).select(shared.square() / rest, 0);
      const double share = explained.head(count).maxCoeff(&k) / rest[count];
      if (!(-size / 2 * std::log1p(-std::min(share, 1.0)) > least_gain + std::log(count))) break;
    }
    Vector column = step < forced ? Vector(forced_products.col(k))
                                  : Vector(rows.lazyProduct(rows.row(k).transpose()));
    column -= factor.leftCols(step).lazyProduct(factor.row(k).head(step).transpose());
    const double pivot = std::sqrt(std::max(column[k], 0.0) + rounding * squares[k] + 1e-300);
    factor.col(step) = column / pivot;
    factor(k, step) = pivot;
    rest -= factor.col(step).array().square();
    shared -= factor.col(step).array() * factor(count, step);
    chosen.push_back(k);
  }
  Terms terms;
  for (const Index k : chosen) terms.add(candidates.left[k], candidates.right[k]);
  const Eigen::MatrixXd lower = factor(chosen, Eigen::seqN(0, terms.size()));
  terms.coefficients = lower.triangularView<Eigen::Lower>().transpose().solve(
      factor.row(count).head(terms.size()).transpose());
  return terms;
}

Terms joined(Terms first, const Terms& second) {
  for (Index k = 0; k < second.size(); ++k) first.add(second.left[k], second.right[k]);
  return first;
}

double log_likelihood(const Regression::Image& image, const ArrayXd& weights) {
  return (weights * (image.log_slope - image.z.square() / 2)).sum();
}

/// Ascends the likelihood in all coefficients, with the outer product of the points' gradients as
/// its curvature (Berndt, Hall, Hall and Hausman, 1974). Returns the mean log likelihood.
double ascend(Regression& fit, const Inputs& inputs, const ArrayXd& weights) {
  constexpr int most_steps = 12, most_halvings = 5;
  constexpr double tolerance = 1e-3;
  Regression::Image image = fit.from_target(inputs);
  double best = log_likelihood(image, weights);
  const ArrayXd roots = weights.sqrt();
  Matrix slopes(fit.parameters() + 1, weights.size());
  slopes.bottomRows(1) = roots.transpose();
  for (int step = 0; step < most_steps; ++step) {
    fit.differentiate(inputs, image, roots, slopes.topRows(fit.parameters()));
    Vector move = least_squares_step(slopes);
    const double before = best;
    for (int halving = 0; halving < most_halvings && best == before; ++halving, move /= 2) {
      Regression trial = fit;
      trial.shift(move);
      Regression::Image tried = trial.from_target(inputs);
      if (const double found = log_likelihood(tried, weights); found > best) {
        best = found;
        fit = std::move(trial);
        image = std::move(tried);
      }
    }
    if (best - before < tolerance) break;
  }
  return best;
}

/// `earlier` has the most closely linked coordinates first. Any `common_scale` enters l unasked.
Regression fit_regression(const Inputs& inputs, const ArrayXd& weights, Index coordinate,
                          const std::vector<Index>& earlier, std::optional<Index> common_scale) {
  const double size = effective_size(weights.matrix());
  const Index linear = 1 + std::ssize(earlier);
  const auto row = Inputs::row_of;
  Terms locations, slopes, curves;
  locations.add(0);
  slopes.add(0);
  if (common_scale) slopes.add(row(*common_scale, Input::clamped));
  const Index forced_slopes = slopes.size();
  for (const Index j : earlier) locations.add(row(j, Input::plain));
  for (Index a = 0; a < linear - 1; ++a) {
    const Index j = earlier[a];
    slopes.add(row(j, Input::clamped));
    for (const Input kind : {Input::bend, Input::gate}) curves.add(row(j, kind));
    locations.add(row(j, Input::square));
    if (a >= most_partners) continue;
    locations.add(row(j, Input::square), row(j, Input::clamped));
    locations.add(row(j, Input::square), row(j, Input::square));
    for (const Input kind : {Input::bend, Input::gate}) locations.add(row(j, kind));
    for (Index b = 0; b < std::min(linear - 1, most_partners); ++b) {
      if (b < a) locations.add(row(j, Input::clamped), row(earlier[b], Input::clamped));
      if (b != a) locations.add(row(j, Input::clamped), row(earlier[b], Input::gate));
    }
  }

  Regression fit{coordinate, {}, {}};
  const auto rescale = [&] {
    const double variance = (weights * fit.from_target(inputs).y.square()).sum();
    fit.log_scale.coefficients[0] += std::log(std::max(variance, rounding)) / 2;
  };
  fit.log_scale = {{0}, {0}, Vector::Zero(1)};
  for (int round = 0; round < 2 && (round == 0 || fit.log_scale.size() > 1); ++round) {
    const ArrayXd precisions = weights * fit.from_target(inputs).inverse_scale.square();
    fit.location =
        forward_selection(inputs, locations, linear, inputs.plain(coordinate), precisions, size);
    rescale();
    const Regression::Image image = fit.from_target(inputs);
    const ArrayXd sizes = log_size(image.y) - image.log_slope;
    // Linear terms go first, since only they carry a funnel on beyond the points.
    const Terms straight = forward_selection(inputs, slopes, forced_slopes, sizes, weights, size);
    fit.log_scale =
        forward_selection(inputs, joined(straight, curves), straight.size(), sizes, weights, size);
    rescale();
  }
  if (fit.log_scale.size() > 1) ascend(fit, inputs, weights);

  const Regression::Image image = fit.from_target(inputs);
  const double skewness = (weights * image.y.cube()).sum();
  const double excess = (weights * image.y.square().square()).sum() - 3;
  // Half of Jarque and Bera's statistic is about the gain that a shape would bring.
  if (size * (skewness * skewness / 12 + excess * excess / 48) > least_gain) {
    Regression shaped = fit;
    shaped.is_shaped = true;
    if (size * (ascend(shaped, inputs, weights) - log_likelihood(image, weights)) > least_gain)
      fit = std::move(shaped);
  }
  // New points lie further from a fit than those that it has seen.
  const double used = fit.location.size();
  fit.log_scale.coefficients[0] += std::log((size + used) / std::max(size - used, 1.0)) / 2;
  return fit;
}

/// Entry (j, i) is about how many nats x_j tells of x_i beyond what is linear: by its square in the
/// mean of what the others leave of x_i, and by its value in the scale of that.
std::pair<Matrix, Matrix> nonlinear_links(const Cloud& standard) {
  const Index dim = standard.points.cols();
  const Spectrum spectrum(standard.covariance());
  const Matrix precision = spectrum.with_values(spectrum.values.cwiseMax(rounding).cwiseInverse());
  const Matrix rests = product(standard.points, precision) *
                       precision.diagonal().cwiseSqrt().cwiseInverse().asDiagonal();
  const auto unit = [&](const Matrix& columns) -> Matrix {
    Matrix rows =
        standard.weights.cwiseSqrt().asDiagonal() * Cloud{columns, standard.weights}.offsets();
    return rows.array().rowwise() / (rows.colwise().norm().array() + 1e-100);
  };
  const auto nats = [&](const Matrix& a, const Matrix& b) -> Matrix {
    return -(1 + rounding - product(transposed(a), b).array().square()).log() / 2;
  };
  // Only the part of each square that no linear function has can tell anything new.
  const Matrix squares = standard.points.cwiseAbs2();
  const Matrix weighted = standard.weights.asDiagonal() * standard.points;
  const Vector skews = weighted.cwiseProduct(squares).colwise().sum();
  const Matrix curved = squares - standard.points * skews.asDiagonal();
  const Matrix sizes = log_size(rests.reshaped()).reshaped(rests.rows(), dim);
  return {nats(unit(curved), unit(rests)), nats(unit(standard.points), unit(sizes))};
}

/// First whichever coordinate tells most of those that remain, less what they tell of it.
std::vector<Index> causal_order(const Matrix& links) {
  Vector outflow = links.rowwise().sum() - links.colwise().sum().transpose();
  std::vector<Index> order(links.rows());
  for (Index& next : order) {
    outflow.maxCoeff(&next);
    outflow += links.row(next).transpose() - links.col(next);
    outflow[next] = -HUGE_VAL;
  }
  return order;
}

}  // namespace

Autoregression Autoregression::fit(const MatrixView& points, const Vector& weights) {
  Cloud cloud{points, weights};
  const Vector centre = cloud.mean();
  const Vector least = (1e-14 * centre.cwiseAbs()).cwiseMax(1e-100);
  Autoregression map(centre, cloud.covariance().diagonal().cwiseSqrt().cwiseMax(least));
  cloud.points = cloud.offsets() * map.scale_.cwiseInverse().asDiagonal();
  Inputs inputs(map.dim(), points.rows());
  for (Index j = 0; j < map.dim(); ++j) inputs.set(j, cloud.points.col(j));

  // Either of two coordinates may seem to set the other's scale, where one only bends with the
  // other.
  const auto [of_means, of_scales] = nonlinear_links(cloud);
  const Matrix ties = of_means + of_scales + 0.1 * cloud.covariance().cwiseAbs2();
  double merit = -HUGE_VAL;
  Autoregression best = map;
  for (const double scale_weight : {2.0, 0.1}) {
    const std::vector<Index> order = causal_order(of_means + scale_weight * of_scales);
    // A funnel's neck is reached only if every coordinate narrows, also those that barely show it.
    const double told = of_scales.row(order[0]).sum() - of_scales(order[0], order[0]);
    const bool is_common = told * effective_size(weights) > map.dim() + 3 * least_gain;
    backend::parallel_for(map.dim(), [&](Index place) {
      std::vector<Index> earlier(order.begin(), order.begin() + place);
      std::ranges::stable_sort(earlier, std::greater(),
                               [&](Index j) { return ties(j, order[place]); });
      map.regressions_[place] =
          fit_regression(inputs, weights.array(), order[place], earlier,
                         is_common && place > 0 ? std::optional(order[0]) : std::nullopt);
    });
    const double found =
        weights.dot(map.log_gaussian(points)) - map.complexity() / effective_size(weights);
    if (found > merit) std::tie(merit, best) = std::pair{found, map};
  }
  return best;
}

}  // namespace radonflow
