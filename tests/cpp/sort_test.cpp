#include "backend/sort.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "support.hpp"

namespace radonflow::tests {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

void expect_stable_sort(const std::vector<double>& values) {
  const Index count = std::ssize(values);
  std::vector<Index> expected_order(count), order(count);
  std::iota(expected_order.begin(), expected_order.end(), 0);
  std::stable_sort(expected_order.begin(), expected_order.end(),
                   [&](Index i, Index j) { return values[i] < values[j]; });
  std::vector<double> expected(count);
  for (Index k = 0; k < count; ++k) expected[k] = values[expected_order[k]];
  on_each_instruction_set([&] {
    std::vector<double> alone(count), with_order(count);
    backend::sort(values.data(), count, alone.data());
    backend::sort(values.data(), count, with_order.data(), order.data());
    EXPECT_TRUE(alone == expected);
    EXPECT_TRUE(with_order == expected);
    EXPECT_TRUE(order == expected_order);
  });
}

TEST(Sort, MatchesAStableSortOnAwkwardData) {
  Random random(1);
  const std::vector<std::function<double(Index)>> laws{
      [&](Index) { return random.normal(); },
      [&](Index) { return random.normal() / random.normal(); },
      [&](Index) { return std::exp(200 * random.normal()) * (random.below(2) - 0.5); },
      [&](Index) { return std::round(2 * random.normal()); },
      [&](Index) { return 1e15 * random.below(2) + 10 * random.normal(); },
      [&](Index) { return random.below(10) == 0 ? random.normal() : 3.0; },
      [&](Index) { return random.below(3) == 0 ? infinity * random.normal() : random.normal(); },
      [&](Index) { return 1e-320 * random.normal(); },
      [&](Index i) { return -static_cast<double>(i); },
  };
  for (const auto& law : laws) {
    for (const Index count : {0, 1, 2, 17, 31, 32, 33, 49, 65, 255, 256, 257, 273, 289, 5000}) {
      SCOPED_TRACE(testing::Message() << "law " << &law - laws.data() << ", count " << count);
      std::vector<double> values(count);
      for (Index i = 0; i < count; ++i) values[i] = law(i);
      expect_stable_sort(values);
    }
  }
}

TEST(Sort, CutsUpAnInputLongerThanTheCache) {
  std::vector<double> values(300'000);
  Random(2).fill_normal(values.data(), std::ssize(values));
  expect_stable_sort(values);
  for (double& value : values) value = value < 1 ? 1 / value : 3;  // heavy tails and a tie
  expect_stable_sort(values);
}

TEST(Sort, SortsRowsOfEveryLength) {
  Random random(4);
  for (Index count = 1; count < 2300; count += 1 + count / 9) {
    const Matrix values = random.normal_matrix(16, (count + 7) / 8 * 8);
    Matrix expected = values.leftCols(count);
    for (Index row = 0; row < 16; ++row) std::sort(&expected(row, 0), &expected(row, 0) + count);
    on_each_instruction_set([&] {
      Matrix rows = values;
      const bool is_sorted = backend::try_sort_rows(rows, count);
      EXPECT_TRUE(is_sorted ? rows.leftCols(count) == expected : count > 80 && rows == values)
          << count;
    });
  }
}

TEST(Sort, GivesAPermutationDespiteNaN) {
  Random random(3);
  std::vector<double> values(1000), sorted(1000);
  for (double& value : values) value = random.below(2) == 0 ? std::nan("") : random.normal();
  std::vector<Index> order(1000), all(1000);
  std::iota(all.begin(), all.end(), 0);
  backend::sort(values.data(), 1000, sorted.data());
  backend::sort(values.data(), 1000, sorted.data(), order.data());
  EXPECT_TRUE(std::is_permutation(order.begin(), order.end(), all.begin()));
}

}  // namespace
}  // namespace radonflow::tests
