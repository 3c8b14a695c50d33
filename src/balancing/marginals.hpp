// How far the chosen rows' marginals lie from the sample's. With z a column's standardised values,
// and sums over the n chosen rows, each column adds
//
//   a (Σ z)² + b (Σ (z² − 1))² / var(z²) + c Σ_bins (count up to the bin − n F(bin))²
//
// The weight b is up to 8 times larger for heavy tails. The last term is a Cramér–von Mises
// distance. Its 256 bins are evenly spaced in arcsin √F, so they are finest in the tails. Nothing
// here changes when a column is shifted or rescaled.
#pragma once

#include "backend/inner_loops.hpp"
#include "balancing/exchange.hpp"

namespace radonflow::balancing {

class MarginalMismatch final : public Mismatch {
 public:
  /// `weights` sum to 1, and some may be negative. Columns that are constant, not finite or
  /// marked in `is_left_out` are left out. n independent draws have a mismatch of about n ·
  /// `weight`. In the moments no value counts as more than `farthest` sds from the mean.
  MarginalMismatch(const MatrixView& columns, const VectorView& weights, const IndexVector& line,
                   Index n, double weight, const std::vector<bool>& is_left_out = {},
                   double farthest = HUGE_VAL);

  void add_leaving_costs(Index first, Costs& costs) override;
  void add_entering_costs(Index leaving, Index first, Costs& costs) override;
  void exchange(Index leaving, Index entering) override;

  /// For each column 1/sd, or zero if it is left out.
  [[nodiscard]] const Vector& inverse_scales() const { return inverse_scales_; }

 private:
  struct Column {
    backend::MarginalErrors errors;
    std::vector<float> z;  // by place
    std::vector<std::uint8_t> bins;

    [[nodiscard]] backend::MarginalRange range(Index first, Index size) const {
      return {z.data() + first, bins.data() + first, size};
    }
  };

  /// Fills `column` and returns 1/sd, or zero if the values are of no use. It overwrites them.
  double describe(VectorSpan values, const VectorView& weights, const IndexVector& line, Index n,
                  Column& column) const;

  template <class AddColumn>
  void add_over_columns(Index first, Costs& costs, const AddColumn& add);

  double farthest_;
  std::vector<Column> columns_;
  Vector inverse_scales_;
  std::vector<Costs> partial_costs_;
};

}  // namespace radonflow::balancing
