#include "backend/pairs.hpp"

#include <cmath>
#include <utility>

#include "backend/dispatch.hpp"
#include "backend/owned_profile.hpp"
#include "core/checks.hpp"

namespace radonflow::backend {
namespace {

using Tile = PairLoops::Tile;
using Tiles = PairLoops::Tiles;
constexpr Index block = PairLoops::block;

Tiles& scratch_tiles() {
  thread_local const auto tiles = std::make_unique<Tiles>();
  return *tiles;
}

PairLoops::Blocks blocks_of(const PackedPoints& x, Index a, const PackedPoints& y, Index b) {
  return {x.points.data(a), y.points.data(b), x.scores.data(a),
          y.scores.data(b), x.points.cols(),  y.points.rows_in(b)};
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
    const double per_coordinate = stein_ ? 3 : 1;
    tile_nanoseconds_ = 16 * (20 + per_coordinate * x.points.cols() + 2.0 * width_);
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
    using Block = Eigen::Map<const Eigen::Matrix<double, block, Eigen::Dynamic>>;
    const auto rows = [&](Index a) { return Block(x.data(a), block, x.cols()); };
    centre_ =
        Vector::NullaryExpr(x.cols(), [&](Index k) {  // a median, which an outlier cannot drag
          const auto [low, high] = std::minmax(x(0, k), x(x.rows() - 1, k));
          return std::clamp(x(x.rows() / 2, k), low, high);
        });
    close_r2_.resize(x.blocks());
    x.for_each_block([&](Index a, Index /*first*/, Index size) {
      Eigen::Array<double, block, 1> radii2 = Eigen::Array<double, block, 1>::Zero();
      for (Index k = 0; k < x.cols(); ++k) radii2 += (rows(a).col(k).array() - centre_[k]).square();
      close_r2_[a] = close_share * close_share * radii2.head(size).maxCoeff();
      // A smooth kernel's slope is bounded, so it is the bandwidth that the digits must resolve.
      if (kernel.is_smooth() && !stein_ && close_r2_[a] * profile_.inverse_b2 < 1) close_r2_[a] = 0;
    });
  }

  /// Rows (w_j, w_j v_j), where v_j is y_j less the centre for offsets.
  [[nodiscard]] PackedRows carried_by(const PairTerm& term) const {
    const PackedRows* values = term.offsets ? &y_.points : term.values;
    PackedRows carried = PackedRows::zeros(y_.points.rows(), 1 + (values ? values->cols() : 0));
    carried.for_each_block([&](Index b, Index first, Index size) {
      using Column = Eigen::Map<Eigen::Array<double, block, 1>>;
      Column weights(carried.data(b));
      weights.head(size) = weights_.segment(first, size);
      for (Index k = 0; k + 1 < carried.cols(); ++k) {
        const double origin = term.offsets ? centre_[k] : 0;
        Column(carried.data(b) + (k + 1) * block) =
            weights * (Column(values->data(b) + k * block) - origin);
      }
    });
    return carried;
  }

  // In round r, groups a ≤ b with a + b ≡ r meet. No group is in two meetings of a round, so each
  // may add to the sums of both, in an order that does not depend on threads.
  [[nodiscard]] PackedRows sum_symmetric() const {
    PackedRows sums = PackedRows::zeros(x_.points.rows(), width_);
    const Index blocks = x_.points.blocks();
    const Index group = std::clamp<Index>(blocks / 12, 1, 16);
    const Index groups = block_count(blocks, group);
    for (Index round = 0; round < groups; ++round) {
      const Index low_meetings = round / 2 + 1;  // those with a + b = r, before a + b = r + groups
      const Index meetings = low_meetings + (groups - round) / 2;
      parallel_for(meetings, tile_nanoseconds_ * group * group, [&](Index meeting) {
        const Index a = meeting < low_meetings ? meeting : meeting - low_meetings + round + 1;
        const Index b = (round + groups - a) % groups;
        for (Index i = a * group; i < std::min(blocks, (a + 1) * group); ++i) {
          for (Index j = std::max(i, b * group); j < std::min(blocks, (b + 1) * group); ++j) {
            add_tile(i, j, sums.data(i),
                     i != j && scope_ == PairScope::rows ? sums.data(j) : nullptr);
          }
        }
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
    const double nanoseconds =
        tile_nanoseconds_ * std::min<double>(run, 0.1 + y_.points.rows() / 32.0);
    for (Index panel = 0; panel < cols; panel += strands * run) {
      parallel_rows(rows * strands, nanoseconds, [&](Index task) {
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
    const PairLoops::Blocks blocks = blocks_of(x_, a, y_, b);
    (stein_ ? loops_.stein_kernels : loops_.kernels)(profile_, blocks, slopes_, tiles);
    Tile spare;
    const bool has_close =
        !close_r2_.empty() && close_r2_[a] > 0 &&
        loops_.filter(tiles.r2, blocks.count, 0x1p-1074, close_r2_[a], spare.at).kept > 0;
    for (size_t t = 0; t < terms_.size(); ++t) {
      Tile& tile = tiles.*terms_[t].factor;
      const Index width = carried_[t].cols();
      if (a == b && scope_ != PairScope::rows) keep_lower_triangle(tile);
      if (has_close && terms_[t].offsets)
        move_close_pairs(a, b, tiles.r2, tile, sums, mirrored_sums);
      loops_.accumulate(tile, blocks.count, carried_[t].data(b), width, sums);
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
    PairSum result{Vector(sums.rows()), Matrix(sums.rows(), width)};
    const double halves = scope_ == PairScope::rows ? 1 : 2;
    sums.for_each_block([&](Index /*block*/, Index first, Index size) {
      for (Index i = first; i < first + size; ++i) {
        const double scalar = result.scalars[i] = halves * sums(i, col);
        for (Index k = 0; k < width; ++k) {
          const double sum = sums(i, col + 1 + k);
          result.rows(i, k) = offsets ? (x_.points(i, k) - centre_[k]) * scalar - sum : sum;
        }
      }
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
  double tile_nanoseconds_;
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
  const auto kernels = vectorised<PairLoops>().kernels;
  Matrix result = large_matrix(x.points.rows(), y.points.rows());
  const Index across = y.points.blocks();
  const double nanoseconds = 0.5 * (30 + x.points.cols()) * x.points.rows_in(0);
  parallel_rows(x.points.blocks() * across, nanoseconds, [&](Index task) {
    const Index a = task / across, b = task % across;
    if (&x == &y && b > a) return;
    const auto write = [&](const PairLoops::Tile& tile, Index down, Index along) {
      for (Index i = 0; i < x.points.rows_in(down); ++i) {
        std::copy_n(tile.at + i * block, y.points.rows_in(along),
                    &result(down * block + i, along * block));
      }
    };
    Tiles& tiles = scratch_tiles();
    kernels(profile, blocks_of(y, b, x, a), false, tiles);  // a tile's rows are the result's
    write(tiles.kernel, a, b);
    if (&x != &y || b == a) return;
    vectorised<PairLoops>().transpose(tiles.kernel, tiles.slope);
    write(tiles.slope, b, a);
  });
  return result;
}

}  // namespace radonflow::backend
