// `native NAME` reads an entry's inputs from standard input, and prints its best time in seconds.
#include <chrono>
#include <cstdio>

#include "entries.hpp"

namespace {

Entries& all_entries() {
  static Entries entries;
  return entries;
}

Inputs read_inputs() {
  Inputs inputs;
  for (std::int64_t shape[2]; std::fread(shape, sizeof shape, 1, stdin) == 1;) {
    rf::Matrix& input = inputs.emplace_back(shape[0], shape[1]);
    const auto size = static_cast<size_t>(input.size());
    if (std::fread(input.data(), sizeof(double), size, stdin) < size) break;
  }
  return inputs;
}

// By the rule of `timed` in harness.py.
double best_seconds(const Work& work) {
  using Clock = std::chrono::steady_clock;
  double best = HUGE_VAL, total = 0;
  for (int calls = 0; total < 0.15 || (calls < 4 && total < 1); ++calls) {
    const auto start = Clock::now();
    work();
    const double seconds = std::chrono::duration<double>(Clock::now() - start).count();
    best = std::min(best, seconds);
    total += seconds;
  }
  return best;
}

}  // namespace

bool add_entries(Entries entries) {
  all_entries().merge(entries);
  return true;
}

int main(int count, char** arguments) {
  const auto entry = all_entries().find(count == 2 ? arguments[1] : "");
  if (entry == all_entries().end()) {
    std::fputs("native takes the name of one of its entries\n", stderr);
    return 2;
  }
  const Inputs inputs = read_inputs();
  std::printf("%.9g\n", best_seconds(entry->second(inputs)));
}
