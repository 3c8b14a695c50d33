// Row-wise work on particles, vectorised and threaded. None of it allocates once it is warm.
#pragma once

#include "radonflow/arrays.hpp"

namespace radonflow::backend {

inline Eigen::Map<const Matrix> as_column(const VectorView& values) {
  return {values.data(), values.size(), 1};
}

// Each `out` may be one of the inputs.

/// out = (in − origin) ∘ scale + shift, for each row. An empty vector has no effect.
void map_rows(const MatrixView& in, const VectorView& origin, const VectorView& scale,
              const VectorView& shift, MatrixSpan out);

/// Multiplies each row by `scale`, entry by entry.
inline void scale_columns(const MatrixSpan& rows, const VectorView& scale) {
  map_rows(rows, Vector(), scale, Vector(), rows);
}

void row_dots(const MatrixView& a, const MatrixView& b, VectorSpan dots);

/// pulls_i = (centre − x_i) ∘ stiffness, and energies_i = (centre − x_i) · pulls_i.
void spring_rows(const MatrixView& x, const VectorView& centre, const VectorView& stiffness,
                 MatrixSpan pulls, VectorSpan energies);

/// out_i = factors_i · in_i
void scale_rows(const MatrixView& in, const VectorView& factors, MatrixSpan out);

/// out_i = in_i + factors_i · steps_i
void add_scaled_rows(const MatrixView& in, const MatrixView& steps, const VectorView& factors,
                     MatrixSpan out);

/// out = in + step_size · steps. Returns its `sum_of_squares`.
double advance(const MatrixView& in, double step_size, const MatrixView& steps, MatrixSpan out);

/// It is finite only if every entry is.
double sum_of_squares(const MatrixView& rows);

void copy_rows(const MatrixView& in, MatrixSpan out);
Matrix copy_of(const MatrixView& rows);

/// out = inᵀ, on the calling thread. They must not overlap.
void transpose(const MatrixView& in, MatrixSpan out);

/// For each x, with z = (x − centre) · scale: z, z², whether x is below each of the five rows of
/// `thresholds`, and z⁴. These eight lie side by side, each as wide as x. On the calling thread.
void moment_features(const MatrixView& x, const VectorView& centre, const VectorView& scale,
                     const MatrixView& thresholds, MatrixSpan features);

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
