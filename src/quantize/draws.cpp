#include "quantize/draws.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "backend/inner_loops.hpp"
#include "backend/threads.hpp"
#include "radonflow/pair_sums.hpp"

namespace radonflow::compression {
namespace {

// A larger block is halved better, but its kernel matrix leaves the cache.
constexpr Index smallest_block = 32, largest_block = 256;

Shortlist pool_of(const Vector& weights, const IndexVector& fixed) {
  Eigen::Array<bool, Eigen::Dynamic, 1> is_in = weights.array() > 0;
  is_in(fixed).setConstant(true);
  Shortlist pool{IndexVector(is_in.count()), {}};
  for (Index row = 0, kept = 0; row < weights.size(); ++row) {
    if (is_in[row]) pool.rows[kept++] = row;
  }
  pool.weights = weights(pool.rows) / weights.sum();
  pool.fixed = fixed.unaryExpr([&](Index row) { return pool.place_of(row); });
  return pool;
}

}  // namespace

Index Shortlist::place_of(Index row) const {
  return std::lower_bound(rows.begin(), rows.end(), row) - rows.begin();
}

Index pool_size_for(Index n) { return std::max(std::clamp<Index>(48 * n, 2048, 10000), 5 * n); }

IndexVector systematic_places(const VectorView& weights, Index count, double offset) {
  IndexVector places(count);
  const double spacing = weights.sum() / static_cast<double>(count);
  double passed = weights[0];
  for (Index i = 0, place = 0; i < count; ++i) {
    const double level = (static_cast<double>(i) + offset) * spacing;
    while (passed < level && place + 1 < weights.size()) passed += weights[++place];
    places[i] = place;
  }
  return places;
}

Shortlist Draws::all() const { return pool_of(weights, fixed); }

Shortlist Draws::plenty() const {
  const Index size = std::max<Index>(128 * n, 1 << 16);
  if (weights.size() <= 2 * size) return all();
  return {systematic_places(weights, size), Vector::Constant(size, 1 / static_cast<double>(size))};
}

Shortlist Draws::compressed(const Kernel& kernel, Index least, Random random) const {
  Shortlist pool = all();
  int levels = 0;
  while (pool.rows.size() >> (levels + 1) >= least) ++levels;
  if (levels == 0) return pool;

  // Equal weights lose fewer than 2^levels rows here. Unequal ones become repeats.
  const Index size = pool.rows.size() >> levels;
  IndexVector rows = pool.rows(systematic_places(pool.weights, size << levels, random.uniform()));
  for (int level = 0; level < levels; ++level) {
    const Index block = std::clamp(size * size / rows.size(), smallest_block, largest_block);
    rows = halved(kernel, rows, block / 2 * 2, random.stream(level));
  }
  Vector kept = Vector::Zero(weights.size());
  for (const Index row : rows) kept[row] += 1.0 / static_cast<double>(size);

  // Where a few rows hold nearly all the weight, light ones make up the number.
  Index missing = least / 2 - (kept.array() > 0).count();
  for (Index i = 0; missing > 0; ++i) {
    if (kept[pool.rows[i]] > 0) continue;
    kept[pool.rows[i]] = std::min(pool.weights[i], 1e-12);
    --missing;
  }
  return pool_of(kept, fixed);
}

IndexVector Draws::halved(const Kernel& kernel, const IndexVector& rows, Index block,
                          Random random) const {
  IndexVector half(rows.size() / 2);
  backend::parallel_blocks(rows.size(), block, [&](Index first, Index size) {
    const PointSet points(scaling.apply(values, rows.segment(first, size)));
    Vector signs(size);
    backend::balance_signs(kernel_matrix(kernel, points, points).data(), size, signs.data());
    const double kept_sign = random.stream(first).uniform() < 0.5 ? 1 : -1;
    for (Index i = 0, place = first / 2; i < size; ++i) {
      if (signs[i] == kept_sign) half[place++] = rows[first + i];
    }
  });
  return half;
}

double Draws::typical_length() const {
  const IndexVector few = systematic_places(weights, std::min<Index>(weights.size(), 256));
  return typical_distance(scaling.apply(values, few));
}

Kernel Draws::fitted(const Kernel& kernel) const {
  if (kernel.bandwidth) return kernel;
  return kernel.or_bandwidth(typical_length() *
                             std::min(1.0, 4 * std::pow(n, -1.0 / values.cols())));
}

}  // namespace radonflow::compression
