#include "transport/dense.hpp"

#include <algorithm>
#include <limits>

#include "backend/buffer.hpp"
#include "backend/inner_loops.hpp"
#include "backend/panels.hpp"
#include "backend/threads.hpp"
#include "radonflow/random.hpp"

namespace radonflow::transport {
namespace {

using backend::TransportLoops;
using Arc = Simplex::Arc;
using Places = Eigen::Matrix<std::int64_t, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr Index classes = TransportLoops::classes;
constexpr Index smallest_to_coarsen = 200;

/// Its rows are padded to whole panels.
backend::Buffer cost_matrix(const MatrixView& x, const MatrixView& y, double p, double reach) {
  const backend::Panels panels(y);
  backend::Buffer costs(x.rows(), panels.padded_count());
  backend::parallel_blocks(x.rows(), 32, [&](Index first, Index size) {
    auto block = costs.middleRows(first, size);
    panels.pair(backend::Pairing::squared_distance, x.middleRows(first, size), block);
    backend::make_costs(block.data(), block.size(), 1 / (reach * reach), p);
  });
  return costs;
}

/// Some of the points, each with the mass of those that are nearest to it. A point looks at only
/// about `choices` of them.
struct Coarse {
  Coarse(const MatrixView& all, std::span<const Mass> all_masses, Index count, Index choices) {
    constexpr Index width = backend::Panels::width, block = 32;
    const IndexVector order = Random(0).permutation(all.rows());
    rows = order.head(count);
    points = all(rows, Eigen::indexing::all);
    const backend::Panels panels(points);
    const Index n_panels = panels.padded_count() / width;
    const Index groups = std::max<Index>(1, count / std::max(choices, width));
    IndexVector nearest = IndexVector::LinSpaced(all.rows(), 0, all.rows() - 1);  // by `order`
    backend::parallel_blocks(all.rows() - count, block, [&](Index first, Index size) {
      const Index group = first / block % groups;
      const Index begin = n_panels * group / groups * width;
      const Index end = n_panels * (group + 1) / groups * width;
      const Matrix some = all(order.segment(count + first, size), Eigen::indexing::all);
      Matrix squares(size, end - begin);
      panels.pair(backend::Pairing::squared_distance, some, squares, begin);
      for (Index i = 0; i < size; ++i) {
        const auto row = squares.row(i).head(std::min(end, count) - begin);
        const auto found = std::find(row.begin(), row.end(), row.minCoeff());
        nearest[count + first + i] = begin + (found - row.begin());
      }
    });
    masses.resize(count);
    for (Index i = 0; i < all.rows(); ++i) masses[nearest[i]] += all_masses[order[i]];
  }

  IndexVector rows;
  Matrix points;
  std::vector<Mass> masses;
};

/// The least reduced cost in each row for each class of columns, and the reverse. Neighbours tend
/// to fall in different classes, so these are much like the few best of each row and column.
class Scan {
 public:
  Scan(const backend::Buffer& costs, Index n_cols)
      : costs_(costs),
        n_cols_(n_cols),
        in_rows_(costs.rows(), classes),
        in_cols_(classes, costs.cols()),
        best_cols_(costs.rows(), classes),
        best_rows_(classes, costs.cols()) {}

  /// Rows and columns whose potential is −∞ are passed over. Returns the least reduced cost.
  double run(const Vector& u, const Vector& v) {
    const Index width = costs_.cols();
    Vector padded = Vector::Constant(width, -infinity);
    padded.head(n_cols_) = v;
    in_cols_.setConstant(infinity);
    const Random random(++runs_);
    backend::parallel_for(classes, [&](Index k) {
      for (Index i = k; i < costs_.rows(); i += classes) {
        // Rows start at random, or all copies of a point would choose the same of tied columns.
        const Index start = classes * random.stream(i).below(width / classes);
        backend::price(costs_.row(i).data(), width, start, i, u[i], padded.data(),
                       {&in_rows_(i, 0), &best_cols_(i, 0)}, {&in_cols_(k, 0), &best_rows_(k, 0)});
      }
    });
    return in_cols_.minCoeff();
  }

  [[nodiscard]] Vector row_minima() const { return in_rows_.rowwise().minCoeff(); }
  [[nodiscard]] Vector col_minima() const {
    return in_cols_.leftCols(n_cols_).colwise().minCoeff();
  }

  [[nodiscard]] std::vector<Arc> arcs() const {
    std::vector<Arc> arcs;
    const auto add = [&](Index i, Index j) {
      arcs.push_back({static_cast<Simplex::Node>(i), static_cast<Simplex::Node>(costs_.rows() + j),
                      static_cast<Simplex::Cost>(costs_(i, j))});
    };
    for (Index k = 0; k < classes; ++k) {
      for (Index i = 0; i < costs_.rows(); ++i) {
        if (in_rows_(i, k) < infinity) add(i, best_cols_(i, k));
      }
      for (Index j = 0; j < n_cols_; ++j) {
        const Index i = best_rows_(k, j);
        if (in_cols_(k, j) < infinity && best_cols_(i, j % classes) != j) add(i, j);
      }
    }
    return arcs;
  }

 private:
  const backend::Buffer& costs_;
  Index n_cols_;
  Seed runs_ = 0;
  Matrix in_rows_, in_cols_;
  Places best_cols_, best_rows_;
};

/// Potentials for some of the sinks from a coarser problem, and −∞ for the rest.
Vector guess_potentials(const MatrixView& x, std::span<const Mass> supplies, const MatrixView& y,
                        std::span<const Mass> demands, double p, double reach) {
  // In many dimensions no point has a near neighbour to stand for it.
  if (y.rows() < std::max(smallest_to_coarsen, x.cols())) return Vector::Zero(y.rows());
  const Index count = y.rows() / 4;
  const Coarse from(x, supplies, std::min(count, x.rows()), 16 * x.rows());
  const Coarse to(y, demands, count, 16 * x.rows());
  const Vector coarse = solve_dense(from.points, from.masses, to.points, to.masses, p, reach).v;
  Vector v = Vector::Constant(y.rows(), -infinity);
  for (Index k = 0; k < coarse.size(); ++k)
    v[to.rows[k]] = coarse[k] * TransportLoops::largest_cost;
  return v;
}

}  // namespace

Solution solve_dense(const MatrixView& x, std::span<const Mass> supplies, const MatrixView& y,
                     std::span<const Mass> demands, double p, double reach) {
  if (x.rows() > y.rows()) {  // the simplex method is fastest with few sources
    Solution back = solve_dense(y, demands, x, supplies, p, reach);
    for (Simplex::Move& move : back.moves) std::swap(move.source, move.sink);
    return {std::move(back.moves), std::move(back.v), std::move(back.u)};
  }
  Vector v = guess_potentials(x, supplies, y, demands, p, reach);
  const backend::Buffer costs = cost_matrix(x, y, p, reach);
  Scan scan(costs, y.rows());
  scan.run(Vector::Zero(x.rows()), v);
  Vector u = scan.row_minima();
  scan.run(u, Vector::Zero(y.rows()));
  v = scan.col_minima();

  Simplex simplex(supplies, demands, u, v,
                  static_cast<Simplex::Cost>(4 * TransportLoops::largest_cost));
  scan.run(u, v);
  do {
    simplex.optimise(scan.arcs());
    simplex.potentials(u, v);
  } while (scan.run(u, v) < 0);

  constexpr double unit = 1 / TransportLoops::largest_cost;
  return {simplex.moves(), unit * u, unit * v};
}

}  // namespace radonflow::transport
