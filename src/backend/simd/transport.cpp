#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <limits>

#include "backend/dispatch.hpp"
#include "backend/simd/lanes.hpp"
#include "backend/transport_loops.hpp"

namespace radonflow::backend {
namespace {

using Values = Eigen::Map<Eigen::ArrayXd>;
using ConstValues = Eigen::Map<const Eigen::ArrayXd>;

/// Raises values that are not negative to a positive power.
void raise(Values values, double power) {
  if (power == 1) return;
  if (power == 0.5) {
    values = values.sqrt();
  } else if (power == 2) {
    values = values.square();
  } else if (power == 3) {
    values = values.cube();
  } else {
    // Eigen's exp may stop just short of zero.
    values = ((power * values.log()).exp() - 1e-300).max(0.0);
  }
}

double power_sum(const double* gaps, const double* masses, Index count, double scale, double p) {
  if (p == 2 && masses != nullptr) {
    return ((scale * ConstValues(gaps, count)).square() * ConstValues(masses, count)).sum();
  }
  constexpr Index chunk = 512;
  alignas(64) double buffer[chunk];
  double total = 0;
  for (Index first = 0; first < count; first += chunk) {
    const Index size = std::min(chunk, count - first);
    Values terms(buffer, size);
    terms = (scale * ConstValues(gaps + first, size)).abs();
    raise(terms, p);
    if (masses != nullptr) terms *= ConstValues(masses + first, size);
    total += terms.sum();
  }
  return total;
}

double squared_gaps(const double* a, const double* b, double factor, const double* weights,
                    Index rows, Index dim) {
  const auto squares = [=](Index first, Index count) {
    return (ConstValues(a + first, count) - factor * ConstValues(b + first, count)).square();
  };
  if (weights == nullptr) return squares(0, rows * dim).sum();
  if (dim == 1) return (squares(0, rows) * ConstValues(weights, rows)).sum();
  // A row's last vector runs on into the next rows, and those lanes are dropped.
  const Index last = (dim - 1) / lanes * lanes;
  Lanes place, sums{};
  for (Index lane = 0; lane < lanes; ++lane) place[lane] = static_cast<double>(last + lane);
  Index i = 0;
  for (; i * dim + last + lanes <= rows * dim; ++i) {
    const auto gap = [&](Index k) {
      return load(a + i * dim + k) - factor * load(b + i * dim + k);
    };
    Lanes row = place < static_cast<double>(dim) ? gap(last) * gap(last) : Lanes{};
    for (Index k = 0; k < last; k += lanes) row += gap(k) * gap(k);
    sums += weights[i] * row;
  }
  double total = sum(sums);
  for (; i < rows; ++i) total += weights[i] * squares(i * dim, dim).sum();
  return total;
}

double squared_root_gaps(const double* a, const double* b, Index count) {
  const ConstValues first(a, count), second(b, count);
  // The bits of a plain sum would depend on where the values lie.
  const double a_sum = first.abs().sum(), b_sum = second.abs().sum();
  if (!(a_sum > 1e-100 && a_sum < 1e100 && b_sum > 1e-100 && b_sum < 1e100)) return NAN;
  return ((first * (1 / a_sum)).sqrt() - (second * (1 / b_sum)).sqrt()).square().sum();
}

void make_costs(double* squares, Index count, double scale, double p) {
  constexpr Index chunk = 512;
  alignas(64) double buffer[chunk];  // so that the bits do not depend on where `squares` lies
  for (Index first = 0; first < count; first += chunk) {
    Values row(squares + first, std::min(chunk, count - first));
    Values costs(buffer, row.size());
    costs = (scale * row).min(1.0);
    raise(costs, p / 2);
    row = (TransportLoops::largest_cost * costs).floor();
  }
}

void price(const double* costs, Index count, Index start, Index row, double u, const double* v,
           TransportLoops::Minima of_classes, TransportLoops::Minima of_columns) {
  constexpr Index parts = TransportLoops::classes / lanes;
  Lanes least[parts];
  IntLanes places[parts] = {};
  std::fill_n(least, parts, broadcast(std::numeric_limits<double>::infinity()));
  const auto scan = [&](Index begin, Index end) {
    for (Index first = begin; first < end; first += TransportLoops::classes) {
      for (Index part = 0; part < parts; ++part) {
        const Index j = first + part * lanes;
        const Lanes reduced = load(costs + j) - load(v + j) - u;
        places[part] = reduced < least[part] ? first + IntLanes{} : places[part];
        least[part] = min(reduced, least[part]);
        const Lanes before = load(of_columns.values + j);
        IntLanes rows;
        std::memcpy(&rows, of_columns.places + j, sizeof rows);
        rows = reduced < before ? row + IntLanes{} : rows;
        std::memcpy(of_columns.places + j, &rows, sizeof rows);
        store(of_columns.values + j, min(reduced, before));
      }
    }
  };
  scan(start, count);
  scan(0, start);
  for (Index k = 0; k < TransportLoops::classes; ++k) {
    of_classes.values[k] = least[k / lanes][k % lanes];
    of_classes.places[k] = places[k / lanes][k % lanes] + k;
  }
}

}  // namespace

RADONFLOW_PROVIDE(TransportLoops, power_sum, squared_gaps, squared_root_gaps, make_costs, price)

}  // namespace radonflow::backend
