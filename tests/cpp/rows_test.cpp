#include "backend/rows.hpp"

#include "core/statistics.hpp"
#include "support.hpp"

namespace radonflow::tests {
namespace {

TEST(Rows, MatchPlainExpressionsAtEveryShortLength) {
  on_each_instruction_set([] {
    for (const Index n : {1, 3, 9001}) {
      for (Index dim = 1; dim <= 19; ++dim) {
        Random random(dim);
        const Matrix wide = random.normal_matrix(n, dim + 2);
        const auto x = wide.rightCols(dim);  // rows that are not adjacent
        const Matrix s = random.normal_matrix(n, dim);
        const Matrix terms = random.normal_matrix(3, dim);
        const Vector factors = wide.col(0);
        Matrix out(n, dim);

        backend::map_rows(x, terms.row(0).transpose(), terms.row(1).transpose(),
                          terms.row(2).transpose(), out);
        const Matrix scaled = (x.rowwise() - terms.row(0)) * terms.row(1).asDiagonal();
        EXPECT_LT(largest_difference(out, scaled.rowwise() + terms.row(2)), 1e-13);

        backend::add_scaled_rows(x, s, factors, out);
        EXPECT_LT(largest_difference(out, x + factors.asDiagonal() * s), 1e-13);

        backend::scale_rows(x, factors, out);
        EXPECT_EQ(out, factors.asDiagonal() * x);

        EXPECT_NEAR(backend::advance(x, 0.5, s, out), (x + 0.5 * s).squaredNorm(), 1e-7);
        EXPECT_EQ(out, x + 0.5 * s);
        EXPECT_NEAR(backend::sum_of_squares(s), s.squaredNorm(), 1e-7);

        Matrix turned(dim, n);
        backend::transpose(x, turned);
        EXPECT_EQ(turned, x.transpose());
        backend::transpose(turned, out);
        EXPECT_EQ(out, x);

        Vector dots(n);
        backend::spring_rows(x, terms.row(0).transpose(), terms.row(1).transpose(), out, dots);
        EXPECT_LT(largest_difference(out, -scaled), 1e-13);
        EXPECT_LT((dots - (x.rowwise() - terms.row(0)).cwiseProduct(scaled).rowwise().sum()).norm(),
                  1e-10);

        backend::row_dots(x, s, dots);
        EXPECT_LT((dots - x.cwiseProduct(s).rowwise().sum()).norm(), 1e-11);

        backend::ColumnMoments moments;
        moments.measure(x, s, Vector::Constant(n, 1.0 / n));
        EXPECT_LT((moments.mean() - column_means(x)).norm(), 1e-11);
        EXPECT_LT((moments.variance() - column_variances(x)).norm(), 1e-11);
        EXPECT_LT((moments.score_mean() - column_means(s)).norm(), 1e-11);
        EXPECT_NEAR(moments.misfit(), column_variances(x + s).sum(), 1e-10);
      }
    }
  });
}

}  // namespace
}  // namespace radonflow::tests
