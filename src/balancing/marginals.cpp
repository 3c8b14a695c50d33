#include "balancing/marginals.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "backend/inner_loops.hpp"
#include "backend/sort.hpp"
#include "backend/threads.hpp"

namespace radonflow::balancing {
namespace {

using backend::marginal_bins;
using Edges = std::array<double, marginal_bins - 1>;

// The shares of a column's mismatch for independent draws. The counts already hold most of the mean
// and part of the variance.
constexpr float mean_share = 0.08F;
constexpr float square_share = 0.22F;
constexpr float count_share = 0.7F;

constexpr Index columns_per_task = 64, places_per_task = 1024;

/// Rough quantiles, from the head of the line. The counts between them are exact all the same.
Edges bin_edges(const VectorView& values, const IndexVector& line) {
  static const Edges levels = [] {
    Edges result;
    for (int edge = 0; edge + 1 < marginal_bins; ++edge) {
      result[edge] = (1 - std::cos(std::numbers::pi * (edge + 1) / marginal_bins)) / 2;
    }
    return result;
  }();
  const Vector head = values(line.head(std::min<Index>(line.size(), 1024)));
  Vector few(head.size());
  backend::sort(head.data(), head.size(), few.data());
  Edges edges;
  for (size_t edge = 0; edge < edges.size(); ++edge) {
    edges[edge] = few[static_cast<Index>(levels[edge] * static_cast<double>(few.size()))];
  }
  return edges;
}

}  // namespace

MarginalMismatch::MarginalMismatch(const MatrixView& columns, const VectorView& weights,
                                   const IndexVector& line, Index n, double weight,
                                   const std::vector<bool>& is_left_out, double farthest)
    : farthest_(farthest), columns_(columns.cols()), inverse_scales_(Vector::Zero(columns.cols())) {
  const Index group = std::clamp<Index>(columns.cols() / 64, 1, 8);  // that share a cache line
  backend::parallel_blocks(columns.cols(), group, [&](Index first, Index size) {
    Eigen::MatrixXd copies(columns.rows(), size);
    for (Index i = 0; i < columns.rows(); ++i) copies.row(i) = columns.row(i).segment(first, size);
    for (Index j = first; j < first + size; ++j) {
      if (!is_left_out.empty() && is_left_out[j]) continue;
      inverse_scales_[j] = describe(copies.col(j - first), weights, line, n, columns_[j]);
    }
  });
  std::erase_if(columns_, [](const Column& column) { return column.z.empty(); });
  for (Column& column : columns_) {
    const auto share = static_cast<float>(weight / static_cast<double>(columns_.size()));
    column.errors.mean_weight *= share;
    column.errors.square_weight *= share;
    column.errors.count_weight *= share;
  }
  partial_costs_.resize(backend::block_count(std::ssize(columns_), columns_per_task));
}

double MarginalMismatch::describe(VectorSpan values, const VectorView& weights,
                                  const IndexVector& line, Index n, Column& column) const {
  const double largest = values.cwiseAbs().maxCoeff<Eigen::PropagateNaN>();
  if (!std::isnormal(largest)) return 0;
  std::vector<std::uint8_t> bins(values.size());
  backend::find_bins(bin_edges(values, line).data(), values.data(), values.size(), bins.data());

  auto z = values.array();
  z = z * (1 / largest) - z[line[0]] * (1 / largest);  // no power overflows; a constant is zero
  z -= weights.dot(values);
  const double sd = std::sqrt((weights.array() * z.square()).sum());
  if (!(sd > 1e-100)) return 0;  // negative weights can make it NaN
  z *= 1 / sd;
  if (z.abs().maxCoeff() > farthest_) {
    z = z.max(-farthest_).min(farthest_);
    z -= weights.dot(values);
    const double square = (weights.array() * z.square()).sum();
    if (!(square > 1e-100)) return 0;
    z *= 1 / std::sqrt(square);
  }
  const double square_variance = (weights.array().abs() * (z.square() - 1).square()).sum();

  column.z.resize(line.size());
  column.bins.resize(line.size());
  for (Index place = 0; place < line.size(); ++place) {
    column.z[place] = static_cast<float>(z[line[place]]);
    column.bins[place] = bins[line[place]];
  }

  std::array<double, marginal_bins> mass{}, count{};
  for (Index row = 0; row < values.size(); ++row) mass[bins[row]] += weights[row];
  for (Index place = 0; place < n; ++place) ++count[column.bins[place]];
  backend::MarginalErrors& errors = column.errors;
  double mass_above = 0, count_above = 0, error_sum = 0;
  for (int bin = marginal_bins - 1; bin >= 0; --bin) {
    error_sum += static_cast<double>(n) * mass_above - count_above;
    errors.above[bin] = static_cast<float>(error_sum);
    mass_above += mass[bin];
    count_above += count[bin];
  }
  errors.mean = static_cast<float>(z(line.head(n)).sum());
  errors.square = static_cast<float>((z(line.head(n)).square() - 1).sum());
  errors.mean_weight = mean_share;
  // Under heavy tails, random draws miss the variance by so much that they are too lax a yardstick.
  const double strictness = std::clamp(square_variance / 4, 1.0, 8.0);
  errors.square_weight =
      static_cast<float>(strictness * square_share / std::max(square_variance, 1e-6));
  errors.count_weight = count_share * 8 / marginal_bins;  // F(1 − F) averages 1/8 over the edges
  return 1 / (sd * largest);
}

template <class AddColumn>
void MarginalMismatch::add_over_columns(Index first, Costs& costs, const AddColumn& add) {
  const Index count = std::ssize(columns_),
              runs = backend::block_count(costs.size(), places_per_task);
  for (Costs& partial : partial_costs_) partial.resize(costs.size());
  backend::parallel_for(std::ssize(partial_costs_) * runs, [&](Index task) {
    const Index start = task % runs * places_per_task,
                first_column = task / runs * columns_per_task;
    auto sum =
        partial_costs_[task / runs].segment(start, std::min(places_per_task, costs.size() - start));
    sum.setZero();
    const Index end = std::min(first_column + columns_per_task, count);
    for (Index j = first_column; j < end; ++j) {
      add(columns_[j], columns_[j].range(first + start, sum.size()), sum.data());
    }
  });
  for (const Costs& partial : partial_costs_) costs += partial;
}

void MarginalMismatch::add_leaving_costs(Index first, Costs& costs) {
  add_over_columns(first, costs,
                   [&](const Column& column, backend::MarginalRange rows, float* sum) {
                     backend::add_leaving_costs(column.errors, rows, sum);
                   });
}

void MarginalMismatch::add_entering_costs(Index leaving, Index first, Costs& costs) {
  add_over_columns(first, costs,
                   [&](const Column& column, backend::MarginalRange rows, float* sum) {
                     backend::add_entering_costs(column.errors, rows, column.z[leaving],
                                                 column.bins[leaving], sum);
                   });
}

void MarginalMismatch::exchange(Index leaving, Index entering) {
  backend::parallel_for(std::ssize(columns_), [&](Index j) {
    auto& [errors, z, bins] = columns_[j];
    errors.mean += z[entering] - z[leaving];
    errors.square += (z[entering] - z[leaving]) * (z[entering] + z[leaving]);
    backend::move_count(errors, bins[leaving], bins[entering]);
    std::swap(z[leaving], z[entering]);
    std::swap(bins[leaving], bins[entering]);
  });
}

}  // namespace radonflow::balancing
