#include "radonflow/compare.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "backend/threads.hpp"
#include "core/checks.hpp"
#include "measures/columns.hpp"
#include "radonflow/targets.hpp"
#include "radonflow/transport.hpp"
#include "radonflow/uniformity.hpp"

namespace radonflow {
namespace {

struct Sample {
  Matrix points;
  Vector weights;

  [[nodiscard]] Index size() const { return points.rows(); }
};

/// A checked input, less its rows of zero weight.
class Input {
 public:
  Input(const std::string& name, const MatrixView& points, const Vector& weights)
      : points_(points) {
    require_points(name, points);
    weights_ = normalised_weights(name + "_weights", weights, points.rows());
    for (Index i = 0; i < points.rows(); ++i) {
      if (weights_[i] > 0) rows_.push_back(i);
    }
    is_weighted_ = weights_(rows_).minCoeff() < 0.999 * weights_.maxCoeff();
  }

  [[nodiscard]] Index size() const { return std::ssize(rows_); }

  /// All of it, or `most` rows that stand for it.
  [[nodiscard]] Sample at_most(Index most, Random random) const {
    if (size() > most) return {draw(most, random), Vector::Constant(most, 1.0 / most)};
    return {points_(rows_, Eigen::seqN(0, points_.cols())), weights_(rows_)};
  }

  /// Rows in random order: distinct ones if the weights are equal, and otherwise drawn by weight.
  [[nodiscard]] Matrix draw(Index count, Random random) const {
    std::vector<Index> rows = rows_;
    if (is_weighted_) {
      std::vector<double> reached(rows_.size());
      double total = 0;
      for (Index i = 0; i < size(); ++i) reached[i] = total += weights_[rows_[i]];
      for (Index i = 0; i < count; ++i) {
        const auto found =
            std::lower_bound(reached.begin(), reached.end(), total * random.uniform());
        rows[i] = rows_[found - reached.begin()];
      }
    } else {
      for (Index i = 0; i < count; ++i) std::swap(rows[i], rows[i + random.below(size() - i)]);
    }
    rows.resize(count);
    return points_(rows, Eigen::seqN(0, points_.cols()));
  }

 private:
  const MatrixView& points_;
  Vector weights_;
  std::vector<Index> rows_;
  bool is_weighted_;
};

/// The rows of each set that keep a sum over all pairs to about a second.
Index most_paired(Index dim) { return static_cast<Index>(std::sqrt(2e10 / (dim + 25.0))); }

std::string subset_note(const char* name, const Sample& sample, const Input& input) {
  return sample.size() < input.size() ? text(sample.size(), " rows of ", name, "; ") : "";
}

Distance distance(const char* name, double value, double mean_square, std::string note) {
  if (note.ends_with("; ")) note.resize(note.size() - 2);
  return {name, value, std::sqrt(std::max(0.0, mean_square)), std::move(note)};
}

std::string bandwidth_note(const Kernel& kernel) {
  const bool has_none = kernel.family == Kernel::Family::distance;
  return has_none ? "" : text("bandwidth ", kernel.bandwidth.value_or(0), "; ");
}

const char* name_of(const Kernel& kernel) {
  return kernel.family == Kernel::Family::distance ? "energy_distance" : "mmd";
}

double at_zero(const Kernel& kernel) { return kernel.family == Kernel::Family::distance ? 0 : 1; }

// For independent draws, E MMD² = (Σa² + Σb²) (k(0) − E k(Y, Y′)).
Distance kernel_distance(const Input& x, const Input& y, Index dim, Kernel kernel, Random random) {
  const Sample a = x.at_most(most_paired(dim), random.stream(0));
  const Sample b = y.at_most(2 * most_paired(dim) - a.size(), random.stream(1));
  kernel = mmd_kernel(a.points, b.points, {kernel, a.weights, b.weights});
  const Sample few = y.at_most(2048, random.stream(2));
  const double spread = at_zero(kernel) - kernel_total(kernel, PointSet(few.points), few.weights);
  const double distinct = 1 - few.weights.squaredNorm();
  return distance(
      name_of(kernel), mmd(a.points, b.points, {kernel, a.weights, b.weights}),
      distinct > 0 ? (a.weights.squaredNorm() + b.weights.squaredNorm()) * spread / distinct : 0,
      bandwidth_note(kernel) + subset_note("x", a, x) + subset_note("y", b, y));
}

Distance kernel_distance(const Input& x, const Target& y, const Kernel& kernel, Random random) {
  const Sample a = x.at_most(most_paired(y.dim()), random.stream(0));
  const auto mean = kernel_mean(kernel, y);
  return distance(name_of(kernel), mmd(a.points, y, {mean->kernel(), a.weights}),
                  a.weights.squaredNorm() * (at_zero(kernel) - mean->total()),
                  bandwidth_note(mean->kernel()) + subset_note("x", a, x));
}

/// Simulates two sets like `a` and `b` that are both independent draws from y. Where y has too few
/// rows to give both, x lends its own, moved to y's mean.
std::pair<Sample, Sample> alike(const Sample& a, const Sample& b, const Input& y, Random random) {
  const Index n = a.size();
  Matrix rows;
  if (y.size() >= std::min(n + b.size(), 4 * n)) {
    rows = y.draw(std::min(n + b.size(), y.size()), random);
  } else {
    Matrix pooled(n + b.size(), a.points.cols());
    const Eigen::RowVectorXd shift = (b.weights.asDiagonal() * b.points).colwise().sum() -
                                     (a.weights.asDiagonal() * a.points).colwise().sum();
    pooled << a.points.rowwise() + shift, b.points;
    Vector weights(pooled.rows());
    weights << a.weights * n, b.weights * b.size();
    const MatrixView view = pooled;
    rows = Input("y", view, weights).draw(pooled.rows(), random);
  }
  const Index m = rows.rows() - n;
  return {{rows.topRows(n), a.weights}, {rows.bottomRows(m), b.weights.head(m)}};
}

/// `measure` gets the number of the simulation that it serves, or 0 for the value itself.
Distance simulated(
    const char* name, const Input& x, const Input& y, Index most_x, Index most_y, Index repeats,
    Random random,
    const std::function<double(const Sample&, const Sample&, Index repeat)>& measure) {
  const Sample a = x.at_most(most_x, random.stream(0)), b = y.at_most(most_y, random.stream(1));
  Vector values(1 + repeats);
  backend::parallel_for(values.size(), [&](Index repeat) {
    const auto [first, second] =
        repeat > 0 ? alike(a, b, y, random.stream(1 + repeat)) : std::pair(a, b);
    values[repeat] = measure(first, second, repeat);
  });
  return distance(name, values[0], values.tail(repeats).squaredNorm() / repeats,
                  subset_note("x", a, x) + subset_note("y", b, y));
}

void add_transport(std::vector<Distance>& distances, const Input& x, const Input& y, Index dim,
                   Seed seed) {
  const Index most = 4'000'000 / (dim + 50);
  if (dim > 1) {
    distances.push_back(simulated(
        "sliced_wasserstein", x, y, most, most, 16, Random(seed),
        [&](auto& a, auto& b, Index repeat) {
          return sliced_wasserstein(
              a.points, b.points, {2, repeat ? 16 : 256, {}, seed + repeat, a.weights, b.weights});
        }));
  }
  // A plan of about a million pairs, in which the smaller set stays whole if it can.
  const auto most_beside = [&](const Input& other) {
    return dim == 1 ? most : std::clamp<Index>((1 << 20) / other.size(), 1024, 4096);
  };
  const bool is_cheap = dim == 1 || x.size() * y.size() < 1 << 16;
  distances.push_back(simulated("wasserstein", x, y, most_beside(y), most_beside(x),
                                is_cheap ? 32 : 4, Random(seed),
                                [](auto& a, auto& b, Index /*repeat*/) {
                                  return wasserstein(a.points, b.points, {2, a.weights, b.weights});
                                }));
}

/// The widest columns rule the other distances, and these see a fault in a narrow one.
void add_unit_free(std::vector<Distance>& distances, const Input& x, const Input& y, Index dim,
                   Random random) {
  if (dim == 1) return;
  const Index most = most_paired(dim) / 4;
  const Sample a = x.at_most(most, random.stream(0)), b = y.at_most(most, random.stream(1));
  const std::string note = subset_note("x", a, x) + subset_note("y", b, y);
  const Vector widths = column_widths(a.points, a.weights, b.points, b.weights);
  const auto varies = widths.array() > 0;
  if ((varies && 2 * widths.array() < widths.maxCoeff()).any()) {
    const Vector factors = varies.select(widths.cwiseInverse(), 0);
    const Matrix first = a.points * factors.asDiagonal(), second = b.points * factors.asDiagonal();
    const MatrixView first_view = first, second_view = second;
    const Distance scaled = kernel_distance(
        {"x", first_view, a.weights}, {"y", second_view, b.weights}, dim, DistanceKernel(), random);
    distances.push_back(distance("scaled_energy", scaled.value, scaled.level * scaled.level, note));
  }
  const WorstColumn worst =
      worst_column(a.points, a.weights, b.points, b.weights, widths, random.stream(2));
  distances.push_back(distance("worst_column", std::sqrt(worst.square), worst.mean_square, note));
  distances.back().column = worst.column;
}

// For independent draws, E KSD² = Σa² · E k_π(Y, Y). `typical` are the points that stand for Y.
Distance stein_distance(const Input& x, const Target& y, const Input& typical, Kernel kernel,
                        Random random) {
  const Sample a = x.at_most(most_paired(3 * y.dim()), random.stream(0));
  if (!kernel.bandwidth) kernel = kernel.or_bandwidth(typical_distance(a.points, a.weights));
  const double value = ksd(a.points, y, {kernel, a.weights});
  const Sample few = typical.at_most(4096, random.stream(1));
  Vector log_density(few.size());
  Matrix scores(few.size(), y.dim());
  y.evaluate(few.points, log_density, scores);
  return distance("ksd", value,
                  a.weights.squaredNorm() * few.weights.dot(stein_diagonal(kernel, scores)),
                  bandwidth_note(kernel) + subset_note("x", a, x));
}

Distance star_distance(const Input& x, const targets::Distribution& cube, Random random) {
  constexpr Index repeats = 8;
  constexpr double effort = 0.02;
  const Sample a = x.at_most(1 << 16, random.stream(0));
  double squares = 0;
  for (Index repeat = 1; repeat <= repeats; ++repeat) {
    const Matrix draws = cube.draw(a.size(), random.stream(repeat));
    squares += std::pow(star_discrepancy_bounds(draws, a.weights, effort).lower, 2);
  }
  const auto [lower, upper] = star_discrepancy_bounds(a.points, a.weights, effort);
  return distance("star_discrepancy", lower, squares / repeats,
                  (lower < upper ? text("a lower bound, and at most ", upper, "; ") : "") +
                      subset_note("x", a, x));
}

}  // namespace

std::vector<Distance> compare(const MatrixView& x, const MatrixView& y,
                              const CompareOptions& options) {
  const Input xs("x", x, options.x_weights), ys("y", y, options.y_weights);
  require(x.cols() == y.cols(), "x has ", x.cols(), " columns, but y has ", y.cols());
  std::vector<Distance> distances;
  for (const Kernel& kernel :
       {options.kernel.value_or(GaussianKernel()), Kernel(DistanceKernel())}) {
    distances.push_back(kernel_distance(xs, ys, x.cols(), kernel, Random(options.seed)));
  }
  add_transport(distances, xs, ys, x.cols(), options.seed);
  add_unit_free(distances, xs, ys, x.cols(), Random(options.seed));
  return distances;
}

std::vector<Distance> compare(const MatrixView& x, const Target& y, const CompareOptions& options) {
  const Input xs("x", x, options.x_weights);
  require(x.cols() == y.dim(), "x has ", x.cols(), " columns, but the target has dimension ",
          y.dim());
  require(options.y_weights.size() == 0, "y_weights are for points, but y is a target");
  const Random random(options.seed);
  const Kernel stein_kernel = options.kernel.value_or(IMQKernel());
  const auto* distribution = dynamic_cast<const targets::Distribution*>(&y);
  if (distribution == nullptr) return {stein_distance(xs, y, xs, stein_kernel, random)};

  // A stream of their own, or x = draw(n, seed) would be among them.
  const Index count = std::min(std::max<Index>(16 * xs.size(), 4096), most_paired(y.dim()));
  const Matrix draws = distribution->draw(count, random.stream(-1));
  const MatrixView view = draws;
  const Input ys("y", view, {});
  std::vector<Distance> distances;
  for (const Kernel& kernel :
       {options.kernel.value_or(GaussianKernel()), Kernel(DistanceKernel())}) {
    distances.push_back(has_closed_form(kernel, y)
                            ? kernel_distance(xs, y, kernel, random)
                            : kernel_distance(xs, ys, y.dim(), kernel, random));
  }
  add_transport(distances, xs, ys, y.dim(), options.seed);
  add_unit_free(distances, xs, ys, y.dim(), random);
  for (Index k = 0; k < std::ssize(distances); ++k) {
    const bool is_exact = k < 2 && has_closed_form(k == 0 ? stein_kernel : DistanceKernel(), y);
    std::string& note = distances[k].note;
    if (!is_exact) note = text("y is ", count, " draws", note.empty() ? "" : "; ", note);
  }
  if (dynamic_cast<const targets::UniformCube*>(&y) == nullptr) {  // KSD cannot see a wall
    if (stein_kernel.is_smooth())
      distances.push_back(stein_distance(xs, y, ys, stein_kernel, random));
  } else if (x.minCoeff() >= 0 && x.maxCoeff() <= 1) {
    distances.push_back(star_distance(xs, *distribution, random));
  }
  return distances;
}

}  // namespace radonflow
