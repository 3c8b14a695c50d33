#include "backend/distances.hpp"

namespace radonflow::backend {
namespace {

// Below these, the expansion does not repay its preparation.
constexpr Index least_columns = 15, least_rows = 384;

}  // namespace

SquaredDistances::SquaredDistances(const PackedRows& x, const PackedRows& y, double slack)
    : x_(x), y_(y), slack_(slack) {
  if (x.cols() < least_columns || std::min(x.rows(), y.rows()) < least_rows) return;
  constexpr Index samples = 16;
  Vector centre = Vector::Zero(x.cols());
  for (Index k = 0; k < x.cols(); ++k) {
    for (Index i = 0; i < samples; ++i) centre[k] += x(i * x.rows() / samples, k) / samples;
  }
  const Index width = PairLoops::expanded_width(x.cols());
  x_expanded_ = PackedRows(x.rows(), width);
  if (&x != &y) y_expanded_ = PackedRows(y.rows(), width);
  PackedRows& y_expanded = &x != &y ? y_expanded_ : x_expanded_;

  // Where many tiles have close pairs, trying each both ways would cost more than it saves.
  for (const auto& [a, b] : {std::pair<Index, Index>{0, y.blocks() / 2}, {x.blocks() - 2, 3}}) {
    expand(x, centre, a, x_expanded_);
    expand(y, centre, b, y_expanded);
    if (PairLoops::Tile r2; !fill_by_expansion(a, b, r2)) {
      x_expanded_ = {};
      y_expanded_ = {};
      return;
    }
  }
  x.for_each_block([&](Index a, Index, Index) { expand(x, centre, a, x_expanded_); });
  if (&x != &y) y.for_each_block([&](Index b, Index, Index) { expand(y, centre, b, y_expanded); });
}

void SquaredDistances::expand(const PackedRows& points, const Vector& centre, Index b,
                              PackedRows& expanded) const {
  loops_.expand(points.data(b), centre.data(), points.cols(), expanded.data(b));
}

bool SquaredDistances::fill_by_expansion(Index a, Index b, PairLoops::Tile& r2) const {
  const double* y = (&x_ != &y_ ? y_expanded_ : x_expanded_).data(b);
  return loops_.expanded_distances({x_expanded_.data(a), y, x_.cols(), y_.rows_in(b)}, slack_, r2);
}

void SquaredDistances::fill(Index a, Index b, PairLoops::Tile& r2) const {
  // A block meets itself at distance zero, as may the padding of two partial blocks.
  const bool has_zeros = (&x_ == &y_ && a == b) || x_.rows_in(a) < PairLoops::block;
  if (x_expanded_.rows() > 0 && !has_zeros && fill_by_expansion(a, b, r2)) return;
  loops_.distances({x_.data(a), y_.data(b), x_.cols(), y_.rows_in(b)}, r2);
}

}  // namespace radonflow::backend
