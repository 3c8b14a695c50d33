#include "radonflow/tables.hpp"

#include <gtest/gtest.h>

namespace rf = radonflow;

TEST(Tables, ReadWhatWasWrittenAndNameTheRest) {
  const rf::Matrix written = rf::Matrix::Random(3001, 3) * 1e-5;
  const std::string text = "# note\na,b,c\n" + rf::format_rows(written) + "\n1,2,\"3";
  const rf::TextTable table(text);
  rf::Matrix values(written.rows() + 1, 2);
  const auto [rows, refusals] = table.read(1, {.width = 3, .columns = {2, 0}}, values);

  ASSERT_EQ(rows, written.rows());
  EXPECT_EQ(values.topRows(rows), rf::Matrix(written(Eigen::indexing::all, {2, 0})));
  ASSERT_EQ(refusals.size(), 1U);
  EXPECT_EQ(table.number_of(refusals[0].line), rows + 4);
  EXPECT_EQ(table.text_of(refusals[0].line), "1,2,\"3");
  EXPECT_EQ(refusals[0].column, 2);
}

TEST(Tables, Summary) {
  const rf::Matrix found = rf::summary(rf::Matrix{{3}, {1}}, rf::Vector{{0.1, 0.5, 0.625}});
  EXPECT_EQ(found, (rf::Matrix{{2, 1, 1, 2, 2.5}}));
}
