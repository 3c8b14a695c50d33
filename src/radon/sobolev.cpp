// A Sobolev norm is an integral of a weight times the power spectrum, over the cube of frequencies
// that a lattice resolves. The weight has a pole at zero, which the even nodes of an FFT would
// miss. So the cube is cut into nested shells, each with Gauss–Legendre nodes along every axis, and
// the Fourier transform at those nodes is one matrix product for each axis.
#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>

#include "backend/elementwise.hpp"
#include "backend/products.hpp"
#include "backend/threads.hpp"
#include "base/quadrature.hpp"
#include "core/checks.hpp"
#include "radon/grids.hpp"
#include "radonflow/measures.hpp"

namespace radonflow::radon {
namespace {

using std::numbers::pi;
using Row = Eigen::Array<double, 1, Eigen::Dynamic>;

constexpr double shell_ratio = 3, tolerance = 1e-7;

/// Frequencies in radians a cell, and their weights.
struct Nodes {
  /// Adds enough to integrate cos(ω · lag) from `low` to `high`, for lags of up to `side` cells.
  void add(double low, double high, Index side) {
    // n nodes are exact to degree 2n − 1, and cos(κx) on [−1, 1] needs κ and a few times ∛κ.
    const auto needed = [](double kappa) { return Index(7 + kappa / 2 + std::cbrt(kappa)); };
    constexpr double largest_kappa = 100;
    static const auto rules = [&] {
      std::vector<GaussLegendre> all;
      for (Index count = 0; count <= needed(largest_kappa); ++count) all.emplace_back(count);
      return all;
    }();
    const double kappa = (high - low) * static_cast<double>(side) / 2;
    const auto panels = static_cast<Index>(1 + kappa / largest_kappa);
    const GaussLegendre& rule = rules[needed(kappa / panels)];
    const double width = (high - low) / panels;
    const Index added = panels * rule.nodes.size();
    frequencies.conservativeResize(size() + added);
    weights.conservativeResize(size());
    for (Index k = 0; k < added; ++k) {
      const Index panel = k / rule.nodes.size(), node = k % rule.nodes.size();
      frequencies.tail(added)[k] = low + width * (panel + rule.nodes[node]);
      weights.tail(added)[k] = width * rule.weights[node];
    }
  }

  [[nodiscard]] Index size() const { return frequencies.size(); }

  Row frequencies, weights;
};

/// The even and odd parts of each row about its middle. They halve the work of its transform.
class Folded {
 public:
  explicit Folded(const MatrixView& rows) : first_(rows.cols() % 2 == 0 ? 0.5 : 0) {
    const Index half = (rows.cols() + 1) / 2;
    even_ = rows.rightCols(half) + rows.leftCols(half).rowwise().reverse();
    odd_ = rows.rightCols(half) - rows.leftCols(half).rowwise().reverse();
    if (first_ == 0) even_.col(0) /= 2;
  }

  /// A column for each row: its cosine transform at each node, and then its sine transform.
  [[nodiscard]] Matrix transformed(const Nodes& nodes) const {
    const Row turn_cosine = nodes.frequencies.cos(), turn_sine = nodes.frequencies.sin();
    Matrix cosines(even_.cols(), nodes.size()), sines(even_.cols(), nodes.size());
    cosines.row(0) = (first_ * nodes.frequencies).cos();
    sines.row(0) = (first_ * nodes.frequencies).sin();
    for (Index j = 1; j < cosines.rows(); ++j) {
      const auto cosine = cosines.row(j - 1).array(), sine = sines.row(j - 1).array();
      cosines.row(j) = cosine * turn_cosine - sine * turn_sine;
      sines.row(j) = sine * turn_cosine + cosine * turn_sine;
    }
    using backend::transposed;
    Matrix parts = large_matrix(2 * nodes.size(), even_.rows());
    backend::multiply(transposed(cosines), transposed(even_), parts.topRows(nodes.size()));
    backend::multiply(transposed(sines), transposed(odd_), parts.bottomRows(nodes.size()));
    return parts;
  }

 private:
  double first_;  // the offset of the first column
  Matrix even_, odd_;
};

/// Functions on one lattice, one after another, with the last index fastest.
class Spectra {
 public:
  /// With `less_mass`, each is taken to sum to exactly zero.
  Spectra(const MatrixView& functions, const Shape& shape, bool less_mass)
      : shape_(shape),
        lines_(Eigen::Map<const Matrix>(functions.data(), functions.size() / shape.back(),
                                        shape.back())),
        masses_(less_mass ? Row(functions.rowwise().sum().transpose())
                          : Row::Zero(functions.rows())) {}

  /// The mean of |Ff|² over the functions and the signs of the frequency's coordinates, for each
  /// choice of a node along every axis. The last axis is fastest.
  [[nodiscard]] Row power(const std::vector<Nodes>& axes) const {
    // Each product moves the last index to the front, so the functions' own ends up last.
    Matrix parts = lines_.transformed(axes.back());
    for (Index axis = std::ssize(shape_) - 2; axis >= 0; --axis) {
      const Index side = shape_[axis];
      parts = Folded(Eigen::Map<Matrix>(parts.data(), parts.size() / side, side))
                  .transformed(axes[axis]);
    }
    const Index count = masses_.size(), last = axes.back().size();
    Index cells = 1;
    for (const Nodes& axis : axes) cells *= axis.size();
    Row power = Row::Zero(cells);
    for (Index line = 0; line < parts.size() / count / last; ++line) {
      Eigen::Map<Matrix> values(parts.data() + line * last * count, last, count);
      bool has_sine = line % 2 == 1;
      Index place = 0, stride = last;
      for (Index axis = std::ssize(axes) - 2, rest = line / 2; axis >= 0; --axis) {
        const Index size = axes[axis].size();
        place += rest % size * stride;
        has_sine |= rest / size % 2 == 1;
        stride *= size;
        rest /= 2 * size;
      }
      if (count == 1) {
        power.segment(place, last) +=
            (Eigen::Map<Row>(values.data(), last) - (has_sine ? 0 : masses_[0])).square();
      } else {
        if (!has_sine) values.array().rowwise() -= masses_;
        power.segment(place, last) += values.rowwise().squaredNorm().transpose().array();
      }
    }
    return power / count;
  }

 private:
  Shape shape_;
  Folded lines_;
  Row masses_;
};

/// ∫ |ξ|^2t (1 + |ξ|²)^(s − t) |Ff|² dω, with ξ = ω / spacing, over the part of the cube [0,
/// edge]^d that lies outside the next smaller one.
double shell_integral(const Spectra& spectra, const Shape& shape, double edge, double spacing,
                      double s, double t) {
  std::vector<Nodes> axes(shape.size());
  Row squares = Row::Zero(1), weights = Row::Ones(1), inner_weights = weights;
  const auto outer = [](const Row& slow, const Row& fast, auto combine) {
    Row both(slow.size() * fast.size());
    for (Index k = 0; k < slow.size(); ++k)
      both.segment(k * fast.size(), fast.size()) = combine(slow[k], fast);
    return both;
  };
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    Nodes& nodes = axes[axis];
    if (shape.size() > 1) nodes.add(0, edge / shell_ratio, shape[axis]);
    nodes.add(edge / shell_ratio, edge, shape[axis]);
    squares = outer(squares, (nodes.frequencies / edge).square(), std::plus());
    weights = outer(weights, nodes.weights, std::multiplies());
    inner_weights =
        outer(inner_weights, (nodes.frequencies < edge / shell_ratio).select(nodes.weights, 0),
              std::multiplies());
  }
  const double scale = edge / spacing;
  Vector logs = squares.transpose() - 1, levels = scale * scale * squares.transpose();
  backend::apply_log1p(logs);
  backend::apply_log1p(levels);
  levels = t * (logs.array() + 2 * std::log(scale)) + (s - t) * levels.array();
  backend::apply_exp(levels);
  return ((weights - inner_weights) * levels.transpose().array() * spectra.power(axes)).sum();
}

/// The root mean square of the norms of the rows of `functions`, each a whole lattice.
double mean_norm(const MatrixView& functions, const Shape& shape, double spacing, double s,
                 double t) {
  const auto dim = static_cast<double>(shape.size());
  require(std::isfinite(s) && std::isfinite(t), "s and t must be finite");
  require(t > -dim / 2 - 1,
          "t is too low: it must exceed −d/2 − 1 for a grid, and −3/2 for a sinogram");
  const bool less_mass = t <= -dim / 2;
  require(!less_mass || functions.rowwise().sum().cwiseAbs().maxCoeff() <=
                            1e-6 * functions.cwiseAbs().rowwise().sum().maxCoeff(),
          "the norm is infinite: at so low a t the function must integrate to zero");
  // The outermost shell has about as many nodes along an axis as the lattice has cells.
  require_memory(8 * std::pow(3, dim) * static_cast<double>(functions.size()), "the spectrum");
  const Spectra spectra(functions, shape, less_mass);

  // Below `knee` the integrand nears a power of ω, so the remaining shells near a geometric series.
  const double knee = std::min(spacing, 1.0 / static_cast<double>(std::ranges::max(shape)));
  const double growth = std::pow(shell_ratio, 2 * t + dim + (less_mass ? 2 : 0));
  double total = 0;
  for (double edge = pi;; edge /= shell_ratio) {
    backend::check_interrupt();
    const double shell = shell_integral(spectra, shape, edge, spacing, s, t),
                 rest = shell / (growth - 1);
    total += shell;
    require(std::isfinite(total), "the norm overflows");
    if (edge < knee && rest * std::pow(edge / knee, 2) <= tolerance * (total + rest))
      return std::pow(spacing / pi, dim / 2) * std::sqrt(total + rest);
  }
}

}  // namespace

double sobolev_norm(const Sinogram& sinogram, double s, double t) {
  const Index dim = require_sinogram(sinogram).cols();
  return std::exp(log_inversion_constant(dim) / 2) *
         mean_norm(sinogram.values, {sinogram.values.cols()}, sinogram.spacing, s, t);
}

double sobolev_norm(const Grid& grid, double s, double t) {
  require_grid("grid", grid, 2);
  return mean_norm(Eigen::Map<const Matrix>(grid.values.data(), 1, grid.values.size()), grid.shape,
                   grid.spacing, s, t);
}

// By the isometry its square is C_d times the mean of ∫(F_θ − G_θ)² dp. The squared energy distance
// is 2 c_d times that mean, with c_d = √π Γ((d + 1)/2) / Γ(d/2).
double sobolev_distance(const MatrixView& x, const MatrixView& y, const Vector& x_weights,
                        const Vector& y_weights) {
  const double energy = energy_distance(x, y, {.x_weights = x_weights, .y_weights = y_weights});
  const double dim = x.cols();
  const double log_slicing =
      std::log(4 * pi) / 2 + std::lgamma((dim + 1) / 2) - std::lgamma(dim / 2);
  const double factor = std::exp((log_inversion_constant(dim) - log_slicing) / 2);
  require(factor > 1e-290, "the norm underflows in ", dim,
          " dimensions. Use energy_distance, a multiple of it");
  return factor * energy;
}

}  // namespace radonflow::radon
