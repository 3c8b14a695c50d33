#include "backend/pairs.hpp"

#include <cmath>
#include <memory>
#include <optional>
#include <utility>

#include "backend/dispatch.hpp"
#include "backend/owned_profile.hpp"

namespace radonflow::backend {
namespace {

using Tile = PairLoops::Tile;
using Tiles = PairLoops::Tiles;
constexpr Index block = PairLoops::block;

Tiles& scratch_tiles() {
  thread_local const auto tiles = std::make_unique<Tiles>();
  return *tiles;
}

class Summation {
 public:
  Summation(const Kernel& kernel, const PackedPoints& x, const PackedPoints& y,
            const VectorView& weights, std::span<const PairTerm> terms, PairScope scope)
      : profile_(kernel), x_(x), y_(y), weights_(weights), terms_(terms), scope_(scope) {
    for (const PairTerm& term : terms) {
      stein_ |= term.factor == &Tiles::stein || term.factor == &Tiles::stein_slope;
      slopes_ |= term.factor == &Tiles::slope || term.factor == &Tiles::stein_slope;
      if (term.offsets && centre_.size() == 0) find_centre(kernel);
      carried_.push_back(carried_by(term));
      width_ += carried_.back().cols();
    }
  }

  std::vector<PairSum> run() {
    const PackedRows sums = &x_ == &y_ ? sum_symmetric() : sum_rectangular();
    std::vector<PairSum> results;
    for (Index first = 0; const PairTerm& term : terms_) {
      const Index width = carried_[results.size()].cols();
      results.push_back(unpack(sums, first, width - 1, term.offsets));
      first += width;
    }
    return results;
  }

 private:
  void find_centre(const Kernel& kernel) {
    const PackedRows& x = x_.points;
    centre_ =
        Vector::NullaryExpr(x.cols(), [&](Index k) {  // a median, which an outlier cannot drag
          const auto [low, high] = std::minmax(x(0, k), x(x.rows() - 1, k));
          return std::clamp(x(x.rows() / 2, k), low, high);
        });
    close_r2_.resize(x.blocks());
    x.for_each_block([&](Index a, Index /*first*/, Index size) {
      Eigen::Array<double, 1, block> radii2 = Eigen::Array<double, 1, block>::Zero();
      for (Index k = 0; k < x.cols(); ++k)
        radii2 += (x.columns(a).row(k).array() - centre_[k]).square();
      close_r2_[a] = close_share * close_share * radii2.head(size).maxCoeff();
      // A smooth kernel's slope is bounded, so it is the bandwidth that the digits must resolve.
      if (kernel.is_smooth() && !stein_ && close_r2_[a] * profile_.inverse_b2 < 1) close_r2_[a] = 0;
    });
  }

  /// Rows (w_j, w_j v_j), where v_j is y_j less the centre for offsets.
  [[nodiscard]] PackedRows carried_by(const PairTerm& term) const {
    const PackedRows* values = term.offsets ? &y_.points : term.values;
    PackedRows carried(y_.points.rows(), 1 + (values ? values->cols() : 0));
    carried.for_each_block([&](Index b, Index first, Index size) {
      auto columns = carried.columns(b);
      columns.row(0).setZero();
      columns.row(0).head(size) = weights_.segment(first, size);
      if (values == nullptr) return;
      auto rest = columns.bottomRows(values->cols());
      if (term.offsets) rest = values->columns(b).colwise() - centre_;
      map_rows(term.offsets ? MatrixView(rest) : MatrixView(values->columns(b)), Vector(),
               columns.row(0).transpose(), Vector(), rest);
    });
    return carried;
  }

  // Groups of blocks play a round-robin tournament, and then each meets itself. No group is in two
  // meetings of a round, so each may add to the sums of both, in an order that ignores threads.
  [[nodiscard]] PackedRows sum_symmetric() const {
    PackedRows sums = PackedRows::zeros(x_.points.rows(), width_);
    const Index blocks = x_.points.blocks();
    if (scope_ != PairScope::rows && blocks < 64) {  // too short for rounds, and it needs none
      parallel_for(blocks, [&](Index i) {
        for (Index j = i; j < blocks; ++j) add_tile(i, j, sums.data(i), nullptr);
      });
      return sums;
    }
    const Index groups = blocks < 4 ? 1 : 4 * std::clamp<Index>(blocks / 16, 1, 8 + blocks / 64);
    const auto meet = [&](Index a, Index b) {
      for (Index i = a * blocks / groups; i < (a + 1) * blocks / groups; ++i) {
        for (Index j = std::max(i, b * blocks / groups); j < (b + 1) * blocks / groups; ++j) {
          add_tile(i, j, sums.data(i),
                   i != j && scope_ == PairScope::rows ? sums.data(j) : nullptr);
        }
      }
    };
    parallel_for(groups, [&](Index a) { meet(a, a); });
    for (Index round = 0, last = groups - 1; round < last; ++round) {
      parallel_for(groups / 2, [&](Index k) {
        const Index a = (round + k) % last, b = k == 0 ? last : (round + last - k) % last;
        meet(std::min(a, b), std::max(a, b));
      });
    }
    return sums;
  }

  // Few rows against many columns still make enough tasks, as each strand of the columns has sums
  // of its own. Columns come a panel at a time, which stays in cache and keeps tasks short.
  [[nodiscard]] PackedRows sum_rectangular() const {
    const Index rows = x_.points.blocks(), cols = y_.points.blocks();
    const Index strands = std::clamp<Index>(std::min(32 / rows, cols / 8), 1, 32);
    const Index run = std::min<Index>(block_count(cols, strands), 64);
    std::vector<PackedRows> sums(strands);
    for (PackedRows& strand : sums) strand = PackedRows::zeros(x_.points.rows(), width_);
    for (Index panel = 0; panel < cols; panel += strands * run) {
      parallel_for(rows * strands, [&](Index task) {
        const Index i = task % rows, strand = task / rows, first = panel + strand * run;
        for (Index j = first; j < std::min(cols, first + run); ++j) {
          add_tile(i, j, sums[strand].data(i), nullptr);
        }
      });
    }
    for (Index strand = 1; strand < strands; ++strand) {
      for (Index k = 0; k < rows * block * width_; ++k)
        sums[0].data(0)[k] += sums[strand].data(0)[k];
    }
    return std::move(sums[0]);
  }

  /// Adds the pairs of block a of x and block b of y to a's sums, and to b's if they are given.
  void add_tile(Index a, Index b, double* sums, double* mirrored_sums) const {
    Tiles& tiles = scratch_tiles();
    const Index count = y_.points.rows_in(b);
    if (!stein_) {
      loops_.distances(blocks_of(x_.points, a, y_.points, b), tiles.r2);
      loops_.kernels(profile_, count, slopes_, tiles);
    } else {
      loops_.stein_kernels(profile_, blocks_of(x_.points, a, y_.points, b),
                           blocks_of(x_.scores, a, y_.scores, b), slopes_, tiles);
    }
    Tile spare;
    const bool has_close =
        !close_r2_.empty() && close_r2_[a] > 0 &&
        loops_.filter(tiles.r2, count, 0x1p-1074, close_r2_[a], spare.at).kept > 0;
    for (size_t t = 0; t < terms_.size(); ++t) {
      Tile& tile = tiles.*terms_[t].factor;
      const Index width = carried_[t].cols();
      if (a == b && scope_ != PairScope::rows) keep_lower_triangle(tile);
      if (has_close && terms_[t].offsets)
        move_close_pairs(a, b, tiles.r2, tile, sums, mirrored_sums);
      loops_.accumulate(tile, count, carried_[t].data(b), width, sums);
      sums += width * block;
      if (mirrored_sums == nullptr) continue;
      loops_.transpose(tile, spare);
      loops_.accumulate(spare, block, carried_[t].data(a), width, mirrored_sums);
      mirrored_sums += width * block;
    }
  }

  void keep_lower_triangle(Tile& tile) const {
    for (Index j = 0; j < block; ++j) {
      std::fill_n(tile.at + j * block, j, 0.0);
      tile.at[j * block + j] *= scope_ == PairScope::total ? 0.5 : 0;
    }
  }

  /// Takes close pairs out of a tile of slopes, and adds their exact offsets to the sums.
  void move_close_pairs(Index a, Index b, const Tile& r2, Tile& tile, double* sums,
                        double* mirrored_sums) const {
    const double *x = x_.points.data(a), *y = y_.points.data(b);
    for (Index j = 0; j < y_.points.rows_in(b); ++j) {
      for (Index i = 0; i < x_.points.rows_in(a); ++i) {
        if (r2.at[j * block + i] > close_r2_[a]) continue;
        const double slope = std::exchange(tile.at[j * block + i], 0);
        for (Index k = 0; k < x_.points.cols() * block; k += block) {
          const double pull = slope * (x[k + i] - y[k + j]);
          sums[block + k + i] -= weights_[b * block + j] * pull;
          if (mirrored_sums) mirrored_sums[block + k + j] += weights_[a * block + i] * pull;
        }
      }
    }
  }

  [[nodiscard]] PairSum unpack(const PackedRows& sums, Index col, Index width, bool offsets) const {
    PairSum result{Vector(sums.rows()), large_matrix(sums.rows(), width)};
    sums.for_each_block([&](Index a, Index first, Index size) {
      const auto scalars = sums.columns(a).row(col);
      auto columns = sums.columns(a).middleRows(col + 1, width);
      for (Index k = 0; k < width && offsets; ++k) {
        columns.row(k) = (x_.points.columns(a).row(k).array() - centre_[k]) * scalars.array() -
                         columns.row(k).array();
      }
      result.scalars.segment(first, size) =
          (scope_ == PairScope::rows ? 1 : 2) * scalars.head(size);
      transpose(columns.leftCols(size), result.rows.middleRows(first, size));
    });
    return result;
  }

  const PairLoops& loops_ = vectorised<PairLoops>();
  const OwnedProfile profile_;
  const PackedPoints &x_, &y_;
  const VectorView& weights_;
  std::span<const PairTerm> terms_;
  PairScope scope_;
  bool stein_ = false, slopes_ = false;
  std::vector<PackedRows> carried_;
  Index width_ = 0;
  Vector centre_;
  std::vector<double> close_r2_;  // for each block of x
};

}  // namespace

std::vector<PairSum> pair_sums(const Kernel& kernel, const PackedPoints& x, const PackedPoints& y,
                               const VectorView& weights, std::span<const PairTerm> terms,
                               PairScope scope) {
  return Summation(kernel, x, y, weights, terms, scope).run();
}

Matrix pair_matrix(const Kernel& kernel, const PackedPoints& x, const PackedPoints& y) {
  const OwnedProfile profile(kernel);
  const PairLoops& loops = vectorised<PairLoops>();
  Matrix result = large_matrix(x.points.rows(), y.points.rows());
  const Index across = y.points.blocks();
  parallel_for(x.points.blocks() * across, [&](Index task) {
    const Index a = task / across, b = task % across;
    if (&x == &y && b > a) return;
    const auto write = [&](const PairLoops::Tile& tile, Index down, Index along) {
      for (Index i = 0; i < x.points.rows_in(down); ++i) {
        std::copy_n(tile.at + i * block, y.points.rows_in(along),
                    &result(down * block + i, along * block));
      }
    };
    Tiles& tiles = scratch_tiles();
    // In this order a tile's rows are the result's.
    loops.distances(blocks_of(y.points, b, x.points, a), tiles.r2);
    loops.kernels(profile, x.points.rows_in(a), false, tiles);
    write(tiles.kernel, a, b);
    if (&x != &y || b == a) return;
    loops.transpose(tiles.kernel, tiles.slope);
    write(tiles.slope, b, a);
  });
  return result;
}

}  // namespace radonflow::backend
