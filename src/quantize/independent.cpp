#include "quantize/independent.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "backend/threads.hpp"
#include "core/checks.hpp"
#include "quantize/draws.hpp"

namespace radonflow::compression {
namespace {

/// The level that lies a share t of the way along the grid.
double level_at(double t) { return std::pow(std::sin(std::numbers::pi / 2 * t), 2); }

}  // namespace

QuantileGrid::QuantileGrid(const IndependentLaws& laws, Index n) {
  const Index size = std::clamp<Index>(32 * n, 4096, 65536);
  require_memory(16.0 * size * laws.size(), text("the quantiles of ", laws.size(), " laws"));
  const Vector edges = Vector::LinSpaced(size + 1, 0, 1).unaryExpr(&level_at);
  const Vector levels = (edges.head(size) + edges.tail(size)) / 2;
  weights = edges.tail(size) - edges.head(size);
  values.resize(size, std::ssize(laws));
  for (Index j = 0; j < values.cols(); ++j) {
    const Vector quantiles = laws[j](levels);
    require(quantiles.size() == size && quantiles.allFinite(), "law ", j,
            " (counting from 0) must give a finite quantile for each level between 0 and 1");
    values.col(j) = quantiles;
  }
}

Matrix QuantileGrid::draw(Index count, Random random) const {
  Matrix draws = large_matrix(count, values.cols());
  backend::parallel_blocks(values.cols(), 8, [&](Index first, Index size) {
    for (Index j = first; j < first + size; ++j) {
      Random own = random.stream(j);
      const IndexVector places = systematic_places(weights, count, own.uniform());
      draws(own.permutation(count), j) = values(places, j);
    }
  });
  return draws;
}

}  // namespace radonflow::compression
