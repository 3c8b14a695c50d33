#include "quantize/parts.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "backend/threads.hpp"
#include "core/checks.hpp"
#include "quantize/compression.hpp"

namespace radonflow::compression {
namespace {

constexpr Index most_points_in_a_part = 2048;

class InParts final : public Compression {
 public:
  InParts(const MatrixView& draws, const Vector& weights, Index n, Seed seed, std::string method,
          StartPart start_part)
      : Compression(std::move(method)), start_part_(std::move(start_part)), random_(seed) {
    std::vector<Index> order;
    for (const Index row : random_.permutation(draws.rows())) {
      if (weights[row] > 0) order.push_back(row);
    }
    const Index count = backend::block_count(n, most_points_in_a_part), rows = std::ssize(order);
    double weight_so_far = 0;
    for (Index p = 0, left = n; p < count; ++p) {
      backend::check_interrupt();
      const Index first = rows * p / count, end = rows * (p + 1) / count;
      Part& part = parts_.emplace_back();
      part.rows = Eigen::Map<IndexVector>(order.data() + first, end - first);
      std::sort(part.rows.begin(), part.rows.end());
      part.draws = large_matrix(end - first, draws.cols());
      part.draws = draws(part.rows, Eigen::indexing::all);
      part.weights = normalised_weights("weights", weights(part.rows), end - first);
      // Its share follows its weight, as far as every part keeps from one point to one for each
      // row.
      weight_so_far += weights(part.rows).sum();
      const Index due = std::llround(weight_so_far * static_cast<double>(n)) - (n - left);
      part.n = std::clamp(due, std::max<Index>(1, left - (rows - end)),
                          std::min(end - first, left - (count - 1 - p)));
      left -= part.n;
    }
  }

 private:
  struct Part {
    IndexVector rows;
    Matrix draws;
    Vector weights;
    Index n;
  };

  void advance(State& state) override {
    const Part& part = parts_[done_];
    if (!run_)
      run_.emplace(start_part_(part.draws, part.weights, part.n, random_.stream(done_).bits()));
    state.message = text("part ", done_ + 1, " of ", parts_.size());
    if (run_->step()) return;

    const State& finished = run_->state();
    state.points.conservativeResize(state.points.rows() + part.n, part.draws.cols());
    state.points.bottomRows(part.n) = finished.points;
    state.indices.conservativeResize(state.indices.size() + finished.indices.size());
    state.indices.tail(finished.indices.size()) = part.rows(finished.indices);
    if (++done_ == parts_.size()) {
      sort_by_index(state);
      state.stop(finished.status, finished.message);
    }
    run_.reset();
  }

  static void sort_by_index(State& state) {
    if (state.indices.size() == 0) return;
    IndexVector order = IndexVector::LinSpaced(state.indices.size(), 0, state.indices.size() - 1);
    std::sort(order.begin(), order.end(),
              [&](Index a, Index b) { return state.indices[a] < state.indices[b]; });
    state.points = Matrix(state.points(order, Eigen::indexing::all));
    state.indices = IndexVector(state.indices(order));
  }

  StartPart start_part_;
  Random random_;
  std::vector<Part> parts_;
  size_t done_ = 0;
  std::optional<Run> run_;
};

}  // namespace

std::unique_ptr<Solver> in_parts(const MatrixView& draws, const Vector& weights, Index n, Seed seed,
                                 std::string method, StartPart start_part) {
  if (n <= most_points_in_a_part) return start_part(draws, weights, n, seed);
  return std::make_unique<InParts>(draws, weights, n, seed, std::move(method),
                                   std::move(start_part));
}

}  // namespace radonflow::compression
