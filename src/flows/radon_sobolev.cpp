// With quadratic B-splines φ_k on equal cells of [−3, 3], continued linearly outside,
//
//     g_k = Σ_i [φ_k a_i + φ_k′](p_i),   H_kl = Σ_i [φ_k φ_l + φ_k′ φ_l′](p_i),
//
// and u = Σ_k (H⁻¹g)_k φ_k. H also gets ∫u″², which bridges empty cells. Both need only the power
// sums of each cell.
#include <array>
#include <cmath>

#include "backend/slice_sums.hpp"
#include "flows/moment_steps.hpp"
#include "radonflow/radon_flows.hpp"

namespace radonflow {
namespace {

using backend::CellSums;

constexpr double reach = 3;
constexpr Index most_cells = 32, most_splines = most_cells + 2;

/// The three splines that live on a cell, each as its coefficients of 1, t and t².
using Pieces = std::array<std::array<double, 3>, 3>;
constexpr Pieces inside{{{0.5, -1, 0.5}, {0.5, 1, -1}, {0, 0, 0.5}}};
constexpr Pieces before{{{0.5, -1, 0}, {0.5, 1, 0}, {0, 0, 0}}};
constexpr Pieces after{{{0, 0, 0}, {0.5, -1, 0}, {0.5, 1, 0}}};

/// H c = g, where band[k][j] is H(k, k + j).
struct BandedSystem {
  std::array<std::array<double, 3>, most_splines + 2> band;
  std::array<double, most_splines + 2> right;

  explicit BandedSystem(Index size) {
    std::fill_n(band.begin(), size + 2, std::array<double, 3>{});
    std::fill_n(right.begin(), size + 2, 0.0);
  }

  void add_cell(Index first, const Pieces& pieces, const CellSums& sums, double width, double sd) {
    const double* power = sums.powers;
    const double per_width2 = 1 / (width * width);
    for (Index k = 0; k < 3; ++k) {
      const auto& f = pieces[k];
      const double slope = f[1] * power[0] + 2 * f[2] * power[1];
      const double slope_t = f[1] * power[1] + 2 * f[2] * power[2];
      std::array<double, 3> against{0, slope * per_width2, 2 * slope_t * per_width2};
      for (Index r = 0; r < 3; ++r) {
        right[first + k] += sd * f[r] * sums.weighted[r];
        against[r] += f[0] * power[r] + f[1] * power[r + 1] + f[2] * power[r + 2];
      }
      right[first + k] += slope / width;
      for (Index l = k; l < 3; ++l) {
        for (Index r = 0; r < 3; ++r) band[first + k][l - k] += against[r] * pieces[l][r];
      }
    }
  }

  void add_curvature(Index first, double weight) {
    constexpr std::array<double, 3> difference{1, -2, 1};
    for (Index k = 0; k < 3; ++k) {
      for (Index l = k; l < 3; ++l) {
        band[first + k][l - k] += weight * difference[k] * difference[l];
      }
    }
  }

  /// Gaussian elimination, which leaves c in `right`.
  void solve(Index size) {
    for (Index k = 0; k < size; ++k) {
      const double inverse = 1 / band[k][0];
      for (Index j = 1; j < 3; ++j) {
        const double factor = band[k][j] * inverse;
        for (Index l = j; l < 3; ++l) band[k + j][l - j] -= factor * band[k][l];
        right[k + j] -= factor * right[k];
      }
      band[k][0] = inverse;
    }
    for (Index k = size - 1; k >= 0; --k) {
      right[k] = (right[k] - band[k][1] * right[k + 1] - band[k][2] * right[k + 2]) * band[k][0];
    }
  }

  /// `scale` times the solution, on one cell.
  [[nodiscard]] backend::Piece piece(Index first, const Pieces& pieces, double scale) const {
    backend::Piece sum{};
    for (Index k = 0; k < 3; ++k) {
      for (Index r = 0; r < 3; ++r) sum.coefficients[r] += scale * right[first + k] * pieces[k][r];
    }
    return sum;
  }
};

// More cells sharpen the marginals, but each adds a condition that the n·d coordinates must meet
// in every direction at once.
Index cell_count(Index n, Index dim) {
  const double cells = 1.6 * std::pow(n, 1.0 / 3) / std::sqrt(std::min<Index>(dim, 8) / 2.0);
  return std::clamp<Index>(2 * std::lround(cells / 2), 8, most_cells);
}

}  // namespace

void RadonSobolev::solve(Slice slice) const {
  const Index n = std::ssize(slice.positions);
  const auto [mean, variance, lowest, highest] = backend::spread_of(slice.positions);
  const double sd = variance > 0 ? std::sqrt(variance) : 1;
  const double width = 2 * reach / cells_;
  const backend::SliceGrid cells{mean - reach * sd, 1 / (width * sd), cells_};
  const std::span<const CellSums> sums = backend::sum_cells(cells, slice);

  BandedSystem system(cells_ + 2);
  system.add_cell(0, before, sums[0], width, sd);
  system.add_cell(cells_ - 1, after, sums[cells_ + 1], width, sd);
  for (Index cell = 0; cell < cells_; ++cell) {
    system.add_cell(cell, inside, sums[cell + 1], width, sd);
    system.add_curvature(cell, 1 / (width * width * width));
  }
  system.solve(cells_ + 2);

  // The step is Newton's where the curvature is 1, and too long where it is more. Stein's identity
  // makes var a the curvature of the target's own draws; wider sets need var a / −cov(p, a).
  const backend::Spread scores = backend::spread_of(slice.values);
  double score_by_place = 0;
  for (Index slot = 0; slot < cells_ + 2; ++slot) {
    score_by_place +=
        sums[slot].weighted[1] + std::max<Index>(slot - 1, 0) * sums[slot].weighted[0];
  }
  const double virial = (scores.mean * cells_ / 2 - score_by_place / n) * width * sd;
  const double scale = sd / std::max(1.0, variance * scores.variance / std::max(1.0, virial));
  std::array<backend::Piece, most_splines> speeds;
  speeds[0] = system.piece(0, before, scale);
  speeds[cells_ + 1] = system.piece(cells_ - 1, after, scale);
  for (Index cell = 0; cell < cells_; ++cell) speeds[cell + 1] = system.piece(cell, inside, scale);
  backend::evaluate_pieces(cells, speeds.data(), slice);
}

void RadonSobolev::velocity(const Particles& particles, FlowStep step, MatrixSpan velocity) {
  cells_ = cell_count(particles.points.rows(), particles.points.cols());
  RadonFlow::velocity(particles, step, velocity);
  if (step.whitened && takes_frames(step)) add_moment_steps(particles, velocity);
}

std::optional<double> RadonSobolev::natural_step(const Particles& /*particles*/) const {
  return 0.7;
}

}  // namespace radonflow
