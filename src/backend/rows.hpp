// Row-wise work on particles, vectorised and threaded. None of it allocates once it is warm.
#pragma once

#include "radonflow/arrays.hpp"

namespace radonflow::backend {

/// out = (in − origin) ∘ scale + shift, for each row. Empty vectors are zero. `out` may be `in`.
void map_rows(const MatrixView& in, const VectorView& origin, const VectorView& scale,
              const VectorView& shift, MatrixSpan out);

void row_dots(const MatrixView& a, const MatrixView& b, VectorSpan dots);

/// out_i = in_i + factors_i · steps_i. `out` may be either of them.
void add_scaled_rows(const MatrixView& in, const MatrixView& steps, const VectorView& factors,
                     MatrixSpan out);

/// Weighted moments of each column of the points x and their scores s.
class ColumnMoments {
 public:
  void measure(const MatrixView& x, const MatrixView& s, const VectorView& weights);

  [[nodiscard]] auto mean() const { return table_.row(0).transpose(); }
  [[nodiscard]] auto variance() const { return table_.row(1).transpose(); }
  [[nodiscard]] auto score_mean() const { return table_.row(2).transpose(); }
  [[nodiscard]] auto score_variance() const { return table_.row(3).transpose(); }
  [[nodiscard]] auto covariance() const { return table_.row(4).transpose(); }

  /// E|x + s|² about its mean, which is zero if the target is N(m, I).
  [[nodiscard]] double misfit() const {
    return (variance() + score_variance() + 2 * covariance()).sum();
  }

 private:
  Matrix table_;
};

}  // namespace radonflow::backend
