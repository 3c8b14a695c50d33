#include "core/statistics.hpp"

#include "backend/rows.hpp"

namespace radonflow {
namespace {

backend::ColumnMoments moments_of(const MatrixView& rows) {
  backend::ColumnMoments moments;
  moments.measure(rows, rows, Vector::Constant(rows.rows(), 1.0 / rows.rows()));
  return moments;
}

}  // namespace

Vector column_means(const MatrixView& rows) { return moments_of(rows).mean(); }
Vector column_variances(const MatrixView& rows) { return moments_of(rows).variance(); }

Matrix centred(const MatrixView& rows) {
  Matrix offsets = large_matrix(rows.rows(), rows.cols());
  backend::map_rows(rows, column_means(rows), Vector(), Vector(), offsets);
  return offsets;
}

}  // namespace radonflow
