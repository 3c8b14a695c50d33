#include "adaptation/climbers.hpp"

#include <cmath>
#include <numeric>

#include "core/particles.hpp"

namespace radonflow {
namespace {

constexpr double negligible_rise = 1e-5, longest_stretch = 1e3;
constexpr Index stops = 9, slides = 24;

/// Whether some stop lies well below one before it and one after it.
bool dips(const Climber* way, double depth) {
  const Vector levels = Vector::NullaryExpr(
      stops, [&](Index k) { return std::isnan(way[k].level()) ? -HUGE_VAL : way[k].level(); });
  for (Index k = 1; k + 1 < stops; ++k) {
    const double rim = std::min(levels.head(k).maxCoeff(), levels.tail(stops - 1 - k).maxCoeff());
    if (levels[k] < rim - depth) return true;
  }
  return false;
}

}  // namespace

Climber::Climber(const Particles& starts, Index row, Index memory)
    : point_(starts.points.row(row)),
      score_(starts.scores.row(row)),
      level_(starts.log_density[row]),
      rate_(1 / (1 + score_.stableNorm())),
      moves_(Matrix::Zero(memory, point_.size())),
      falls_(moves_) {
  aim();
}

// Until it has measured a curvature, it cannot tell how far the summit is.
bool Climber::has_arrived() const {
  return score_.dot(move_) < (remembered_ > 0 ? negligible_rise : 1e-14);
}

void Climber::update(const Particles& tried, Index row) {
  if (!(tried.log_density[row] > level_)) {
    move_ /= 4;
    return;
  }
  const Vector move = tried.points.row(row).transpose() - point_;
  const Vector fall = score_ - tried.scores.row(row).transpose();
  point_ = tried.points.row(row);
  score_ = tried.scores.row(row);
  level_ = tried.log_density[row];
  const double curvature = move.dot(fall), rate = curvature / fall.squaredNorm();
  if (rate > 0 && longest_stretch * curvature > move.dot(score_)) {
    moves_.row(remembered_ % moves_.rows()) = move;
    falls_.row(remembered_ % moves_.rows()) = fall;
    ++remembered_;
    rate_ = rate;
  } else {  // the slope is straight or steepens
    remembered_ = 0;
    rate_ = 3 * move.norm() / std::max(score_.stableNorm(), 1e-100);
  }
  aim();
}

// The two-loop recursion.
void Climber::aim() {
  const Index count = std::min(remembered_, moves_.rows());
  const auto slot = [&](Index age) { return (remembered_ - 1 - age) % moves_.rows(); };
  Vector shares(count), curvatures(count);
  move_ = score_;
  for (Index age = 0; age < count; ++age) {
    curvatures[age] = moves_.row(slot(age)).dot(falls_.row(slot(age)));
    shares[age] = moves_.row(slot(age)).dot(move_) / curvatures[age];
    move_ -= shares[age] * falls_.row(slot(age));
  }
  move_ *= rate_;
  for (Index age = count - 1; age >= 0; --age) {
    const double share = shares[age] - falls_.row(slot(age)).dot(move_) / curvatures[age];
    move_ += share * moves_.row(slot(age));
  }
  if (!move_.allFinite()) move_.setZero();
}

void Climber::persist(Archive& archive) {
  archive("point", point_);
  archive("score", score_);
  archive("move", move_);
  archive("level", level_);
  archive("rate", rate_);
  archive("moves", moves_);
  archive("falls", falls_);
  archive("remembered", remembered_);
}

Index valley_cost(Index ends) { return 2 * ends * stops * (slides + 1); }

std::vector<bool> across_a_valley(const Target& target, const VectorView& origin,
                                  const MatrixView& ends, double depth) {
  std::vector<Index> open(ends.rows());  // the ways that still dip
  std::iota(open.begin(), open.end(), 0);
  std::vector<Climber> climbers(ends.rows() * stops);
  for (Index slide = 0; slide <= slides && !open.empty(); ++slide) {
    const auto climber = [&](Index i) -> Climber& {
      return climbers[open[i / stops] * stops + i % stops];
    };
    Matrix points(std::ssize(open) * stops, ends.cols());
    for (Index i = 0; i < points.rows(); ++i) {
      if (slide > 0) {
        points.row(i) = climber(i).point() + climber(i).move();
      } else {
        const double share = static_cast<double>(i % stops) / (stops - 1);
        points.row(i) = (1 - share) * origin.transpose() + share * ends.row(i / stops);
      }
    }
    Particles tried = evaluated(target, std::move(points));
    for (Index i = 0; i < tried.points.rows(); ++i) {
      const Vector way = (ends.row(open[i / stops]).transpose() - origin).normalized();
      tried.scores.row(i) -= tried.scores.row(i).dot(way) * way.transpose();
      if (slide > 0) {
        climber(i).update(tried, i);
      } else {
        climber(i) = Climber(tried, i, 2);
      }
    }
    if (slide % 8 == 0)
      std::erase_if(open, [&](Index end) { return !dips(&climbers[end * stops], depth); });
  }
  std::vector<bool> apart(ends.rows(), false);
  for (const Index end : open) apart[end] = true;
  return apart;
}

}  // namespace radonflow
