#include "search/scouts.hpp"

#include <cmath>

#include "core/particles.hpp"

namespace radonflow {
namespace {

constexpr Index oldest = 40;
constexpr Index first_budget = 1200, budget_for_each_mode = 100'000;
// How far out scouts start: in the target's own units, and in those of the first region.
constexpr double own_reach = 20, whitened_reach = 40;

/// A coordinate that users never see is a logarithm or a logit, where a few units are a long way.
/// Far out a model can also be very slow, as an ODE is with rates of e²⁰. So such coordinates stay
/// near the `known` points.
Box sensible_range(const Target& target, const Matrix& known) {
  constexpr double margin = 2.5;
  const Vector point = known.bottomRows(1).transpose();
  const Matrix seen = target.constrain(point.transpose());
  Box range{known.colwise().minCoeff().array() - margin,
            known.colwise().maxCoeff().array() + margin};
  for (Index j = 0; j < point.size(); ++j) {
    if (!(seen.array() == point[j]).any()) continue;
    range.lower[j] = -INFINITY;
    range.upper[j] = INFINITY;
  }
  return range;
}

}  // namespace

Scouts::Scouts(const Target& target, const Region& first, const Matrix& first_starts, Vector origin)
    : coordinates_(first.affine),
      log_determinant_(first.affine.log_determinant()),
      usual_level_(first.chains.log_density.mean()),
      first_starts_(coordinates_.points_from_target(first_starts)),
      origin_(std::move(origin)),
      centres_(Matrix::Zero(1, origin_.size())),
      visited_(centres_),
      scouts_(first.chains),
      ages_(IndexVector::Zero(first.chains.points.rows())),
      budget_(first_budget) {
  Matrix known = first_starts;
  append_rows(known, coordinates_.points_to_target(centres_));
  range_ = sensible_range(target, known);
}

Vector Scouts::next_start(Random random) {
  if (started_ < first_starts_.rows()) return first_starts_.row(started_++);
  const Index dim = origin_.size();
  Matrix direction = Matrix::Zero(1, dim);
  if (random.uniform() < 0.25) {  // modes often differ in only a few coordinates
    for (int k = 0; k < 3; ++k) direction(0, random.below(dim)) = random.normal();
  } else {
    random.fill_normal(direction.data(), dim);
  }
  direction *= std::sqrt(random.uniform()) / direction.norm();
  if (random.uniform() < 0.25) return whitened_reach * direction.row(0);
  return coordinates_.points_from_target(origin_.transpose() + own_reach * direction).row(0);
}

bool Scouts::is_known(const VectorView& z) const {
  return z.norm() < 2 || (visited_.rowwise() - z.transpose()).rowwise().norm().minCoeff() < 0.7;
}

void Scouts::step(const Target& target, const Cells& known, Random random) {
  const Index scout_count = ages_.size();
  const TargetIn whitened(coordinates_, target);
  Matrix points = scouts_.proposals();
  for (Index i = 0; i < scout_count; ++i) {
    if (ages_[i] == 0) points.row(i) = next_start(random.stream(i));
  }
  if (range_.walls() > 0) {
    Matrix x = coordinates_.points_to_target(points);
    for (auto row : x.rowwise())
      row = row.cwiseMax(range_.lower.transpose()).cwiseMin(range_.upper.transpose());
    points = coordinates_.points_from_target(x);
  }
  const Particles moved = evaluated(whitened, std::move(points));
  budget_ -= scout_count;
  const Vector predicted = known.predict(coordinates_.points_to_target(moved.points));
  Index explained = 0;

  for (Index i = 0; i < scout_count; ++i) {
    const bool is_new = ages_[i]++ == 0;
    // A start that the known regions account for needs no climb.
    const double start_level = moved.log_density[i] - log_determinant_;
    const bool is_explained =
        std::abs(start_level - predicted[i]) < 1 + 0.03 * (usual_level_ - start_level);
    if (is_new && (is_explained || !std::isfinite(start_level))) {
      ages_[i] = 0;
      explained += is_explained;
      continue;
    }
    if (is_new) {
      scouts_.restart(i, moved);
    } else {
      scouts_.update(i, moved);
    }
    const bool arrived = !is_new && scouts_.rates[i] * scouts_.scores.row(i).squaredNorm() < 1e-3;
    if (is_known(scouts_.points.row(i).transpose())) {
      ages_[i] = 0;
    } else if (arrived || ages_[i] >= oldest || finished()) {
      ages_[i] = 0;
      const double level = scouts_.log_density[i] - log_determinant_;
      // A lower summit may still hold mass if it is wider, the more so in more dimensions.
      const double margin = arrived ? 12 + std::min(1.5 * target.dim(), 30.0) : 3;
      if (level > usual_level_ - margin && !is_new) add_summit(i);
    }
  }
  // Where modes are plain enough to be ruled out at a glance, it pays to search further.
  if (centres_.rows() > 1 && !finished()) budget_ += 3 * explained / 4;
}

void Scouts::add_summit(Index scout) {
  append_rows(visited_, scouts_.points.row(scout));
  Matrix row(1, origin_.size() + 2);
  row << scouts_.points.row(scout), std::sqrt(scouts_.rates[scout]), scouts_.log_density[scout];
  append_rows(summits_, row);
}

std::optional<Particles> Scouts::take_summit(const Target& target, Random random) {
  const Index dim = target.dim(), chains = ages_.size();
  Index highest = 0;
  summits_.col(dim + 1).maxCoeff(&highest);
  const Vector summit = summits_.row(highest);
  summits_.row(highest) = summits_.bottomRows(1);
  summits_.conservativeResize(summits_.rows() - 1, dim + 2);
  const auto apart = across_a_valley(TargetIn(coordinates_, target), summit.head(dim), centres_, 1);
  if (std::find(apart.begin(), apart.end(), false) != apart.end()) return {};

  Matrix points = 0.5 * summit[dim] * random.normal_matrix(chains, dim);
  points.row(0).setZero();
  points.rowwise() += summit.head(dim).transpose();
  Particles starts = evaluated(target, coordinates_.points_to_target(points));
  for (Index c = 1; c < chains; ++c) {
    if (!std::isfinite(starts.log_density[c])) copy_row(starts, 0, starts, c);
  }
  return starts;
}

void Scouts::add_region(const Region& region) {
  const Matrix centre = Map(region.affine).points_to_target(Matrix::Zero(1, origin_.size()));
  append_rows(centres_, coordinates_.points_from_target(centre));
  usual_level_ = std::max(usual_level_, region.chains.log_density.mean());
  budget_ = std::max(budget_, budget_for_each_mode);
}

void Scouts::persist(Archive& archive) {
  archive("coordinates", coordinates_);
  archive("log_determinant", log_determinant_);
  archive("usual_level", usual_level_);
  archive("first_starts", first_starts_);
  archive("origin", origin_);
  archive("range", range_);
  archive("centres", centres_);
  archive("visited", visited_);
  archive("summits", summits_);
  archive("scouts", scouts_);
  archive("ages", ages_);
  archive("budget", budget_);
  archive("started", started_);
}

}  // namespace radonflow
