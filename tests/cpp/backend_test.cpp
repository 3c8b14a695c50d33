#include <atomic>
#include <set>
#include <thread>

#include "backend/products.hpp"
#include "backend/threads.hpp"
#include "core/linear_algebra.hpp"
#include "support.hpp"

namespace radonflow::tests {
namespace {

TEST(Threads, RunEveryTaskOnce) {
  for (const Index count : {0, 1, 2, 1000}) {
    std::vector<std::atomic<int>> calls(count);
    backend::parallel_for(
        count, [&](Index task) { backend::parallel_for(3, [&](Index) { ++calls[task]; }); });
    for (const auto& made : calls) EXPECT_EQ(made, 3);
  }
}

TEST(Threads, ShareALoopThatTurnsOutLong) {
  if (thread_count() == 1) GTEST_SKIP();
  const auto threads_used = [](Index count, std::chrono::microseconds pause) {
    std::vector<std::thread::id> ids(count);
    backend::parallel_for(count, [&](Index task) {
      std::this_thread::sleep_for(pause);
      ids[task] = std::this_thread::get_id();
    });
    return std::set(ids.begin(), ids.end()).size();
  };
  for (int repeat = 0; repeat < 10; ++repeat) threads_used(2, {});
  EXPECT_GT(threads_used(200, std::chrono::milliseconds(1)), 1);
}

TEST(Threads, RethrowTheLowestFailure) {
  try {
    backend::parallel_for(100, [](Index task) {
      if (task >= 40) throw std::runtime_error(std::to_string(task));
    });
    FAIL();
  } catch (const std::runtime_error& error) {
    EXPECT_STREQ(error.what(), "40");
  }
}

TEST(Threads, RunEveryTaskBeforeAFailure) {
  std::atomic<int> earlier = 0;
  const auto fail_late = [&](Index task) {
    if (task == 50) throw std::runtime_error("late");
    earlier += task < 50;
  };
  EXPECT_THROW(backend::parallel_for(100, fail_late), std::runtime_error);
  EXPECT_EQ(earlier, 50);
}

void expect_plain_product(Index rows, Index depth, Index cols) {
  SCOPED_TRACE(testing::Message() << rows << " × " << depth << " × " << cols);
  Random random(1);
  const Matrix a = random.normal_matrix(rows, depth), a_turned = a.transpose();
  const Matrix b = random.normal_matrix(depth, cols), b_turned = b.transpose();
  const Matrix expected = a.lazyProduct(b);
  for (const backend::Operand& left : {backend::Operand(a), backend::transposed(a_turned)}) {
    for (const backend::Operand& right : {backend::Operand(b), backend::transposed(b_turned)}) {
      Matrix padded = Matrix::Constant(rows, cols + 1, NAN);
      backend::multiply(left, right, padded.leftCols(cols));
      backend::add_product(-3, left, right, padded.leftCols(cols));
      ASSERT_LT(largest_difference(padded.leftCols(cols), -2 * expected), 1e-11);
      ASSERT_TRUE(padded.col(cols).array().isNaN().all());
    }
  }
}

TEST(Products, MatchThePlainSumAroundEveryEdge) {
  on_each_instruction_set([] {
    for (Index rows = 1; rows <= 13; ++rows) {
      for (Index cols = 1; cols <= 35; ++cols) expect_plain_product(rows, (rows * cols) % 11, cols);
    }
    expect_plain_product(301, 129, 270);
    expect_plain_product(5, 3001, 7);
    expect_plain_product(1, 3, 9001);
    expect_plain_product(9001, 1, 3);
  });
}

TEST(Cholesky, FactorsAndInvertsAtAnyScale) {
  on_each_instruction_set([] {
    for (const Index n : {1, 2, 31, 32, 33, 101}) {
      const Matrix rows = Random(n).normal_matrix(n, 2 * n + 5);
      const Matrix plain = rows.lazyProduct(rows.transpose()) / n;
      const Vector scales = Vector::LinSpaced(n, -30, 30).array().exp();
      const Cholesky factors =
          Cholesky::of(scales.asDiagonal() * plain * scales.asDiagonal()).value_or(Cholesky());
      ASSERT_EQ(factors.lower.rows(), n);
      const Matrix lower = scales.cwiseInverse().asDiagonal() * factors.lower;
      const Matrix inverse = scales.asDiagonal() * factors.inverse * scales.asDiagonal();
      EXPECT_TRUE(lower.isLowerTriangular(0));
      EXPECT_LT(largest_difference(lower.lazyProduct(lower.transpose()), plain), 1e-13);
      EXPECT_LT(largest_difference(inverse.lazyProduct(plain), Matrix::Identity(n, n)), 1e-12);
      EXPECT_NEAR(factors.log_determinant, 2 * factors.lower.diagonal().array().log().sum(), 1e-9);

      Matrix indefinite = plain;
      indefinite(n - 1, n - 1) = -1;
      EXPECT_FALSE(Cholesky::of(indefinite));
    }
  });
}

}  // namespace
}  // namespace radonflow::tests
