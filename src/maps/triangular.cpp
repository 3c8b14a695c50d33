#include "maps/triangular.hpp"

#include <cmath>
#include <set>

#include "backend/buffer.hpp"
#include "backend/inner_loops.hpp"
#include "backend/rows.hpp"
#include "backend/threads.hpp"
#include "core/statistics.hpp"
#include "maps/tails.hpp"

namespace radonflow {
namespace {

// The mean of |score + z|² that all the coordinates together may leave unexplained. Below it one
// leap gives a nearly independent draw.
constexpr double negligible_misfit = 0.04;
constexpr double greatest_least_gain = 0.004;
// Scores leave little noise, so a fit with few coefficients needs few of the draws.
constexpr Index least_draws = 384, draws_for_each_parent = 96, least_tail_draws = 16;

constexpr double heavy_power = 1.5;
// An earlier fit is no start once a spread has changed by the first factor, and its families and
// forms are chosen anew once the draws have grown by the second.
constexpr double greatest_change = 3, outgrowing = 3;

/// Families in rounds, each of which has no child left in a later one.
std::vector<std::vector<const Family*>> in_rounds(const std::vector<Family>& families) {
  std::vector<size_t> round_of(families.size(), 0);
  std::vector<std::vector<const Family*>> rounds;
  for (const Family& family : families) {
    const size_t round = round_of[family.child];
    if (round == rounds.size()) rounds.emplace_back();
    rounds[round].push_back(&family);
    for (const Index parent : family.parents)
      round_of[parent] = std::max(round_of[parent], round + 1);
  }
  return rounds;
}

/// The columns at which the conditionals fit about as well as elsewhere. At the others, the scores
/// of the scales say more of that misfit than of their own law.
std::vector<Index> well_placed(const Matrix& points, const Matrix& scores,
                               const std::vector<Index>& scales) {
  Eigen::ArrayXd misfits = Eigen::ArrayXd::Zero(points.cols()), squares = misfits;
  for (Index j = 0; j < points.rows() && !scales.empty(); ++j) {
    if (std::ranges::binary_search(scales, j)) continue;
    misfits += (points.row(j) + scores.row(j)).array().square();
    squares += points.row(j).array().square();
  }
  const double most_misfit = 0.5 + 3 * quantile(misfits, 0.7);
  const double most_square = std::pow(std::sqrt(quantile(squares, 0.7)) + 2, 2);
  std::vector<Index> columns;
  for (Index i = 0; i < points.cols(); ++i) {
    if (misfits[i] <= most_misfit && squares[i] <= most_square) columns.push_back(i);
  }
  return columns;
}

Matrix transpose_of(const Matrix& rows) {
  Matrix columns(rows.cols(), rows.rows());
  backend::transpose(rows, columns);
  return columns;
}

}  // namespace

bool Triangular::still_standardises(const Matrix& points) const {
  if (is_identity()) return false;
  Particles standard{points.topRows(std::min(points.rows(), least_draws)), {}, {}, {}};
  standard_.from_target(standard.points, standard.scores, standard.log_density);
  const Eigen::ArrayXd spreads = column_variances(standard.points).cwiseSqrt();
  return (spreads < greatest_change && spreads > 1 / greatest_change &&
          column_means(standard.points).array().abs() < greatest_change)
      .all();
}

bool Triangular::is_outgrown_by(const Particles& draws) const {
  return draws.points.rows() > outgrowing * draws_ || !still_standardises(draws.points);
}

// A parent that many children lean on must be fitted on all the draws.
void Triangular::fit_conditionals(const std::vector<Family>& families,
                                  std::span<const Conditional> earlier, ConditionalLimits limits,
                                  bool may_rest, Matrix& points, Matrix& scores,
                                  Vector& log_density) {
  const Index n = points.cols();
  std::vector<const Conditional*> earlier_of(families.size(), nullptr);
  for (const Conditional& row : earlier) earlier_of[row.coordinate] = &row;
  for (const auto& round : in_rounds(families)) {
    std::vector<Conditional> fitted(round.size());
    backend::parallel_for(std::ssize(round), [&](Index k) {
      const auto& [child, parents] = *round[k];
      const Index wanted = least_draws + draws_for_each_parent * std::ssize(parents);
      const Index count = round.size() > 8 ? std::min(n, wanted) : n;
      const Conditional* old = earlier_of[child];
      if (old != nullptr && !std::ranges::is_permutation(old->parents(), parents)) old = nullptr;
      fitted[k] = fit_conditional(points.leftCols(count), standard_.scale(),
                                  scores.row(child).head(count).transpose(), *round[k], limits, old,
                                  may_rest);
    });
    for (Conditional& row : fitted) {
      backend::conditional_from_target(row.view(),
                                       {points.data(), scores.data(), log_density.data(), n, n});
      conditionals_.push_back(std::move(row));
    }
  }
}

Triangular Triangular::fit(Particles& draws, std::vector<Family> families, Index most_coefficients,
                           const Triangular& earlier) {
  const Index n = draws.points.rows(), dim = draws.points.cols();
  const double least_gain = std::min(greatest_least_gain, negligible_misfit / dim);
  const bool keeps_families = families.empty();
  for (Index k = 0; k < dim && keeps_families; ++k)
    families.push_back({earlier.conditionals_[k].coordinate, earlier.conditionals_[k].parents()});
  Triangular map;
  map.draws_ = keeps_families ? earlier.draws_ : most_coefficients > 0 ? n : 0;
  const bool goes_on = keeps_families || earlier.still_standardises(draws.points);
  const Vector spreads = column_variances(draws.points).cwiseSqrt();
  map.standard_ =
      goes_on ? earlier.standard_
              : Whitening(column_means(draws.points), (spreads.array() > 0).select(spreads, 1));
  map.standard_.from_target(draws.points, draws.scores, draws.log_density);
  Matrix points = transpose_of(draws.points), scores = transpose_of(draws.scores);
  const backend::PointColumns all{points.data(), scores.data(), draws.log_density.data(), n, n};
  map.fit_conditionals(
      families, goes_on ? std::span(earlier.conditionals_) : std::span<const Conditional>(),
      {least_gain, most_coefficients}, keeps_families, points, scores, draws.log_density);

  const std::vector<Index> sound = well_placed(points, scores, map.scales());
  std::vector<std::optional<backend::TailShape>> shapes(dim);
  backend::parallel_for(most_coefficients > 0 && std::ssize(sound) > least_tail_draws ? dim : 0,
                        [&](Index j) {
                          shapes[j] = fit_tails(points.row(j)(sound).transpose(),
                                                scores.row(j)(sound).transpose(), least_gain);
                        });
  for (Index j = 0; j < dim; ++j) {
    if (!shapes[j]) continue;
    backend::tail_from_target(*shapes[j], j, all);
    map.tails_.emplace_back(j, *shapes[j]);
  }
  backend::transpose(points, draws.points);
  backend::transpose(scores, draws.scores);
  return map;
}

template <class Body>
void Triangular::on_columns(MatrixSpan points, MatrixSpan scores, VectorSpan log_density,
                            const Body& body) const {
  const Index dim = points.cols(), block = points.rows() > 64 ? 32 : 8;
  const bool has_scores = scores.size() > 0;
  backend::parallel_blocks(points.rows(), block, [&](Index first, Index size) {
    thread_local backend::Scratch scratch;
    auto columns = scratch.matrix(2 * dim, block);
    auto point_columns = columns.topLeftCorner(dim, size);
    auto score_columns = columns.bottomLeftCorner(dim, size);
    backend::transpose(points.middleRows(first, size), point_columns);
    if (has_scores) backend::transpose(scores.middleRows(first, size), score_columns);
    body(backend::PointColumns{point_columns.data(), has_scores ? score_columns.data() : nullptr,
                               log_density.size() > 0 ? &log_density[first] : nullptr, block,
                               size});
    backend::transpose(point_columns, points.middleRows(first, size));
    if (has_scores) backend::transpose(score_columns, scores.middleRows(first, size));
  });
}

void Triangular::to_target(MatrixSpan points, MatrixSpan scores, VectorSpan log_density) const {
  if (is_identity()) return;
  on_columns(points, scores, log_density, [&](backend::PointColumns at) {
    for (const auto& [coordinate, shape] : tails_) backend::tail_to_target(shape, coordinate, at);
    for (auto row = conditionals_.rbegin(); row != conditionals_.rend(); ++row)
      backend::conditional_to_target(row->view(), at);
  });
  standard_.to_target(points, scores, log_density);
}

void Triangular::from_target(MatrixSpan points, MatrixSpan scores, VectorSpan log_density) const {
  if (is_identity()) return;
  standard_.from_target(points, scores, log_density);
  on_columns(points, scores, log_density, [&](backend::PointColumns at) {
    for (const Conditional& row : conditionals_) backend::conditional_from_target(row.view(), at);
    for (const auto& [coordinate, shape] : tails_) backend::tail_from_target(shape, coordinate, at);
  });
}

std::vector<Index> Triangular::scales(double least_slope) const {
  std::set<Index> found;
  for (const Conditional& row : conditionals_) {
    const backend::Form& form = row.form(backend::Role::log_scale);
    for (Index k = form.first + 1; k < form.first + form.count; ++k) {
      if (std::abs(row.coefficients[k]) > least_slope) found.insert(row.inputs[k]);
    }
  }
  for (const auto& [coordinate, shape] : tails_) {
    if (std::max(shape.left, shape.right) > heavy_power) found.insert(coordinate);
  }
  return {found.begin(), found.end()};
}

Vector Triangular::scale_weights() const {
  Vector squares = Vector::Zero(std::ssize(conditionals_));
  for (const Conditional& row : conditionals_) {
    const backend::Form& form = row.form(backend::Role::log_scale);
    for (Index k = form.first + 1; k < form.first + form.count; ++k) {
      const double slope = std::abs(row.coefficients[k]);
      if (slope > telling_slope) squares[row.inputs[k]] += std::min(slope * slope, 1.0);
    }
  }
  for (const auto& [coordinate, shape] : tails_) {
    if (std::max(shape.left, shape.right) > heavy_power)
      squares[coordinate] += neck_slope * neck_slope;
  }
  return squares.cwiseSqrt();
}

// The layers are laid end to end, so that the fields are few however many coordinates there are.
void Triangular::persist(Archive& archive) {
  std::vector<double> forms, terms, costs, tails;
  for (const Conditional& row : conditionals_) {
    costs.push_back(row.cost);
    for (const auto& [role, argument, first, count] : row.forms)
      forms.insert(forms.end(), {1.0 * row.coordinate, 1.0 * static_cast<int>(role), 1.0 * argument,
                                 1.0 * first, 1.0 * count});
    for (Index k = 0; k < row.coefficients.size(); ++k)
      terms.insert(terms.end(), {1.0 * row.inputs[k], row.coefficients[k]});
  }
  for (const auto& [j, to] : tails_)
    tails.insert(tails.end(), {1.0 * j, to.shift, to.scale, to.skew, to.rate, to.left, to.right});
  archive("standard", standard_);
  archive("draws", draws_);
  archive("forms", forms);
  archive("terms", terms);
  archive("costs", costs);
  archive("tails", tails);
  if (!archive.restoring()) return;

  conditionals_.clear();
  tails_.clear();
  const double* term = terms.data();
  for (const double* f = forms.data(); f != forms.data() + forms.size(); f += 5) {
    const backend::Form form{backend::Role(int(f[1])), Index(f[2]), Index(f[3]), Index(f[4])};
    if (form.first == 0) conditionals_.emplace_back().coordinate = Index(f[0]);
    Conditional& row = conditionals_.back();
    row.cost = costs[conditionals_.size() - 1];
    row.forms.push_back(form);
    row.coefficients.conservativeResize(form.first + form.count);
    for (double& coefficient : row.coefficients.tail(form.count)) {
      row.inputs.push_back(Index(*term++));
      coefficient = *term++;
    }
  }
  for (const double* t = tails.data(); t != tails.data() + tails.size(); t += 7)
    tails_.push_back({Index(t[0]), {t[1], t[2], t[3], t[4], t[5], t[6]}});
}

}  // namespace radonflow
