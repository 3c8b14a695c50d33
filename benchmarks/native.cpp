// `native NAME CLOCK` reads an entry's inputs from standard input, and prints its best time in
// seconds. CLOCK is "wall" or "cpu".
#include <cstdio>
#include <ctime>
#include <functional>
#include <map>
#include <radonflow/radonflow.hpp>
#include <string>
#include <vector>

namespace {

namespace rf = radonflow;

/// A 1-D array is one column, a number is 1 × 1, and None has no rows.
struct Inputs : std::vector<rf::Matrix> {
  [[nodiscard]] rf::Vector vector(size_t i) const { return at(i).reshaped(); }
  [[nodiscard]] double number(size_t i) const { return at(i)(0, 0); }
  [[nodiscard]] rf::Index count(size_t i) const { return static_cast<rf::Index>(number(i)); }
};

using In = const Inputs&;
using Entry = std::function<void(In)>;

void sample(In in, const rf::Target& target) { rf::sample(target, {.n_particles = in.count(0)}); }

// Each takes the inputs that its case in Python sends.
std::map<std::string, Entry> entries() {
  using namespace rf::targets;
  return {
      {"sample gaussian", [](In in) { sample(in, Gaussian(rf::Vector::Zero(in.count(1)), 1)); }},
      {"sample banana", [](In in) { sample(in, Banana(in.count(1))); }},
      {"sample funnel", [](In in) { sample(in, Funnel(in.count(1))); }},
      {"sample student_t", [](In in) { sample(in, StudentT(in.count(1), 5)); }},
      {"thin", [](In in) { rf::thin(in[0], in.count(1)); }},
      {"quantize", [](In in) { rf::quantize(in[0], in.count(1), {.weights = in.vector(2)}); }},
      {"compare", [](In in) { rf::compare(in[0], in[1]); }},
      {"mmd",
       [](In in) {
         rf::mmd(in[0], in[1], {rf::GaussianKernel(in.number(4)), in.vector(2), in.vector(3)});
       }},
      {"ksd",
       [](In in) {
         rf::ksd(in[0], in[1], {rf::IMQKernel(in.number(3)), in.vector(2)});
       }},
      {"energy_distance",
       [](In in) {
         rf::energy_distance(in[0], in[1], {.x_weights = in.vector(2), .y_weights = in.vector(3)});
       }},
      {"wasserstein",
       [](In in) {
         rf::wasserstein(in[0], in[1], {.x_weights = in.vector(2), .y_weights = in.vector(3)});
       }},
      {"sliced_wasserstein",
       [](In in) {
         rf::sliced_wasserstein(in[0], in[1],
                                {.p = in.number(4),
                                 .directions = in[5],
                                 .x_weights = in.vector(2),
                                 .y_weights = in.vector(3)});
       }},
  };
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
double best_seconds(const Entry& entry, In inputs, clockid_t clock) {
  const auto now = [=] {
    timespec time{};
    clock_gettime(clock, &time);
    return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
  };
  double best = HUGE_VAL, total = 0;
  for (int calls = 0; total < 0.15 || (calls < 4 && total < 1); ++calls) {
    const double start = now();
    entry(inputs);
    const double seconds = now() - start;
    best = std::min(best, seconds);
    total += seconds;
  }
  return best;
}

}  // namespace

int main(int count, char** arguments) {
  const auto all = entries();
  const auto entry = all.find(count == 3 ? arguments[1] : "");
  if (entry == all.end()) {
    std::fputs("native takes the name of one of its entries, and a clock\n", stderr);
    return 2;
  }
  const bool is_cpu = std::string(arguments[2]) == "cpu";
  const clockid_t clock = is_cpu ? CLOCK_PROCESS_CPUTIME_ID : CLOCK_MONOTONIC;
  std::printf("%.9g\n", best_seconds(entry->second, read_inputs(), clock));
}
