#include <atomic>

#include "backend/products.hpp"
#include "backend/threads.hpp"
#include "support.hpp"

namespace radonflow::tests {
namespace {

TEST(Threads, RunEveryTaskOnce) {
  for (const Index count : {0, 1, 2, 1000}) {
    std::vector<std::atomic<int>> calls(count);
    backend::parallel_for(count, 1e6, [&](Index task) {
      backend::parallel_for(3, 1e6, [&](Index) { ++calls[task]; });
    });
    for (const auto& made : calls) EXPECT_EQ(made, 3);
  }
}

TEST(Threads, RethrowTheLowestFailure) {
  try {
    backend::parallel_for(100, 1e6, [](Index task) {
      if (task >= 40) throw std::runtime_error(std::to_string(task));
    });
    FAIL();
  } catch (const std::runtime_error& error) {
    EXPECT_STREQ(error.what(), "40");
  }
}

TEST(Products, MatchThePlainSumAroundTileEdges) {
  on_each_instruction_set([] {
    Random random(1);
    for (const auto& [rows, depth, cols] :
         {std::array<Index, 3>{1, 1, 1}, {7, 121, 3}, {121, 5, 119}, {120, 241, 130}}) {
      const Matrix a = random.normal_matrix(rows, depth);
      const Matrix b = random.normal_matrix(depth, cols);
      const Matrix a_transposed = a.transpose();
      const Matrix b_transposed = b.transpose();
      const Matrix expected = a.lazyProduct(b);
      EXPECT_LT(largest_difference(backend::product(a, b), expected), 1e-11);
      EXPECT_LT(largest_difference(backend::product(backend::transposed(a_transposed),
                                                    backend::transposed(b_transposed)),
                                   expected),
                1e-11);
    }
  });
}

}  // namespace
}  // namespace radonflow::tests
