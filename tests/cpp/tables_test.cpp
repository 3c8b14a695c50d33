#include "radonflow/tables.hpp"

#include <gtest/gtest.h>

namespace rf = radonflow;

TEST(Tables, Summary) {
  const rf::Matrix found = rf::summary(rf::Matrix{{3}, {1}}, rf::Vector{{0.1, 0.5, 0.625}});
  EXPECT_EQ(found, (rf::Matrix{{2, 1, 1, 2, 2.5}}));
}
