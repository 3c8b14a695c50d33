// The points are split in two, again and again, by mixtures of two Gaussians. The tree is then
// pruned by likelihood, less Akaike's penalty: first as if each part were Gaussian, which is cheap,
// and then with a map for each.
#include <bit>
#include <cmath>

#include "backend/products.hpp"
#include "core/linear_algebra.hpp"
#include "importance/proposal.hpp"
#include "importance/weights.hpp"

namespace radonflow {
namespace {

using Eigen::ArrayXd;

constexpr int most_depth = 6;
constexpr double lookahead = 0.25;  // the nats that splits may lose on the way to better ones
constexpr double least_gain = 0.02;

/// Enough that thinning adds little to the noise of the weights.
Cloud thinned(const MatrixView& points, const Vector& weights) {
  const Index dim = points.cols();
  const double most = 2000.0 + 4.0 * dim * dim;
  return Cloud::of(points, weights, Index(std::min(3 * effective_size(weights) + 30, most)));
}

bool is_enough(const Vector& weights, Index dim) { return effective_size(weights) > 1.5 * dim + 5; }

/// By how much a fit's mean log likelihood flatters it, with a margin for the search among splits.
double penalty(double parameters, const Cloud& cloud) {
  constexpr double margin = 2;
  return margin * parameters /
         std::max(effective_size(cloud.weights) - cloud.points.cols() - 2, 1.0);
}

double gaussian_merit(const Cloud& cloud) {
  const double dim = cloud.points.cols();
  double log_determinant = 0;
  std::ignore = cloud.whitened(&log_determinant);
  return -(log_determinant + dim) / 2 - penalty(dim * (dim + 3) / 2, cloud);
}

/// One step of expectation–maximisation on each point's share in the first of two Gaussians.
/// Returns the penalised mean log likelihood, or −∞ if either has too few points.
double improve_split(const Cloud& cloud, ArrayXd& first) {
  const double dim = cloud.points.cols();
  Matrix terms(first.size(), 2);
  Cloud part = cloud;
  double cost = 0;
  for (Index k = 0; k < 2; ++k) {
    part.weights = cloud.weights.array() * (k == 0 ? first : 1 - first);
    if (!is_enough(part.weights, cloud.points.cols())) return -HUGE_VAL;
    const double mass = part.weights.sum();
    part.weights /= mass;
    double log_determinant = 0;
    const ArrayXd squares = part.whitened(&log_determinant).rowwise().squaredNorm();
    terms.col(k) = std::log(mass) - (squares + log_determinant) / 2;
    cost += mass * penalty(dim * (dim + 3) / 2, part);
  }
  const ArrayXd gaps = terms.col(0) - terms.col(1), odds = (-gaps.abs()).exp();
  first = (gaps > 0).select(1 / (1 + odds), odds / (1 + odds));
  return cloud.weights.dot(terms.rowwise().maxCoeff() + (1 + odds).log().matrix()) - cost;
}

/// Starts from cuts across the longest axis, the flattest coordinate, the way to the farthest
/// point, and the radius, and follows up the best.
std::optional<ArrayXd> best_split(const Cloud& cloud) {
  constexpr int first_steps = 3, later_steps = 8;
  const Matrix covariance = cloud.covariance(), whitened = cloud.whitened();
  const Vector units = covariance.diagonal().cwiseSqrt().cwiseMax(1e-100).cwiseInverse();
  const Matrix standard = cloud.offsets() * units.asDiagonal();
  const Spectrum axes(Matrix(units.asDiagonal() * covariance * units.asDiagonal()));
  const Vector radii = whitened.rowwise().squaredNorm();
  Index flattest = 0, farthest = 0;
  const auto moment = [&](const Matrix& powers) -> ArrayXd {
    return powers.transpose().lazyProduct(cloud.weights);
  };
  // Kurtosis less squared skewness is least for two points.
  (moment(standard.array().square().square()) - moment(standard.array().cube()).square())
      .minCoeff(&flattest);
  radii.cwiseAbs2().cwiseProduct(cloud.weights).maxCoeff(&farthest);
  const Vector outward = whitened.lazyProduct(whitened.row(farthest).transpose());

  std::optional<ArrayXd> best;
  double merit = -HUGE_VAL;
  for (const Vector& side :
       {Vector(standard.lazyProduct(axes.vectors.rightCols(1))), Vector(standard.col(flattest)),
        Vector(outward.array() - radii[farthest] / 3),
        Vector(radii.array() - cloud.points.cols())}) {
    ArrayXd first = (side.array() > 0).cast<double>();
    double found = 0;
    for (int step = 0; step < first_steps && found > -HUGE_VAL; ++step)
      found = improve_split(cloud, first);
    if (found > merit) std::tie(merit, best) = std::pair{found, first};
  }
  for (int step = 0; best && step < later_steps; ++step) {
    ArrayXd next = *best;
    const double found = improve_split(cloud, next);
    if (!(found > merit + 1e-3)) break;
    std::tie(merit, best) = std::pair{found, next};
  }
  return best;
}

/// A valley in the plane of the two longest axes. In many dimensions it shows long before two maps
/// would pay for their parameters, and by then a mode may have been lost.
std::optional<ArrayXd> valley_split(const Cloud& cloud) {
  constexpr double least_gap = 2;  // over the sum of the sides' widths. A uniform law's is under √3
  if (cloud.points.cols() <= 4) return {};
  const Matrix axes = Spectrum(cloud.covariance()).vectors.rightCols(2);
  const Cloud plane{backend::product(cloud.offsets(), axes), cloud.weights};
  auto first = best_split(plane);
  if (!first) return {};
  std::vector<Cloud> sides;
  for (const ArrayXd& shares : {*first, ArrayXd(1 - *first)}) {
    const Vector own = cloud.weights.array() * shares;
    if (!is_enough(own, cloud.points.cols())) return {};
    sides.push_back({plane.points, own / own.sum()});
  }
  const Vector gap = sides[0].mean() - sides[1].mean();
  double widths = 0;
  for (const Cloud& side : sides) widths += std::sqrt(gap.dot(side.covariance().lazyProduct(gap)));
  return gap.squaredNorm() > least_gap * widths ? first : std::nullopt;
}

struct Node {
  Cloud cloud;
  double mass = 1;  // as a share of all points
  std::vector<Node> parts{};
  double overlap = 0;  // what is gained as the parts share points, less the entropy of their masses
  bool has_valley = false;
  Autoregression map{};

  /// With a column of `shares` for each part. One with too few points is left out.
  void divide(const MatrixView& points, const Vector& weights, const Matrix& shares) {
    for (Index k = 0; k < shares.cols(); ++k) {
      const Vector own = weights.cwiseProduct(shares.col(k));
      if (!is_enough(own, points.cols())) continue;
      parts.push_back({thinned(points, own), mass * own.sum()});
      overlap += own.sum() * std::log(own.sum()) -
                 own.dot((shares.col(k).array() + 1e-300).log().matrix());
    }
  }

  template <class Merit>
  double prune(double own, Merit merit_of) {
    double split = overlap;
    for (Node& part : parts) split += part.mass / mass * merit_of(part);
    if (parts.size() == 2 && (has_valley || split > own + least_gain)) return std::max(split, own);
    parts.clear();
    return own;
  }

  double grow(int depth, double allowance) {
    const double own = gaussian_merit(cloud);
    if (depth >= most_depth) return own;
    auto first = valley_split(cloud);
    has_valley = first.has_value();
    if (!first) first = best_split(cloud);
    if (!first) return own;
    Matrix shares(first->size(), 2);
    shares << *first, 1 - *first;
    divide(cloud.points, cloud.weights, shares);
    double gain = overlap - own;
    for (const Node& part : parts) gain += part.mass / mass * gaussian_merit(part.cloud);
    allowance = has_valley ? lookahead : std::min(allowance + gain, lookahead);
    if (allowance < 0) parts.clear();
    return prune(own, [&](Node& part) { return part.grow(depth + 1, allowance); });
  }

  double fit_maps() {
    map = Autoregression::fit(cloud.points, cloud.weights);
    const double own = cloud.weights.dot(map.log_gaussian(cloud.points));
    return prune(own - penalty(map.complexity(), cloud),
                 [](Node& part) { return part.fit_maps(); });
  }

  void list_leaves(std::vector<const Node*>& leaves) const {
    if (parts.empty()) leaves.push_back(this);
    for (const Node& part : parts) part.list_leaves(leaves);
  }
};

/// The mixture of the trees' leaves, and its penalised mean log likelihood on `cloud`.
std::pair<Proposal, double> mixture_of(std::vector<Node> trees, const Cloud& cloud, int depth) {
  std::vector<const Node*> leaves;
  for (Node& tree : trees) {
    tree.grow(depth, lookahead);
    tree.fit_maps();
    tree.list_leaves(leaves);
  }
  Proposal proposal;
  proposal.log_shares.resize(std::ssize(leaves));
  double cost = 0;
  for (const Node* leaf : leaves) {
    proposal.log_shares[proposal.size()] = std::log(leaf->mass);
    proposal.maps.push_back(leaf->map);
    cost += leaf->mass * penalty(leaf->map.complexity(), leaf->cloud);
  }
  proposal.log_shares.array() -= log_sum(proposal.log_shares);
  return {proposal, cloud.weights.dot(proposal.log_density(cloud.points)) - cost};
}

}  // namespace

Proposal Proposal::refitted(const MatrixView& points, const Vector& weights) const {
  const Vector turns = has_prior ? joining_turns(points, weights) : Vector();
  const Matrix seen = turned(points, turns);
  const Cloud cloud = thinned(seen, weights);
  auto [best, merit] = mixture_of({{cloud}}, cloud, 0);
  if (size() > 1) {
    Node root;
    root.divide(seen, weights, shares_of_maps(points));
    if (!root.parts.empty()) {
      const int depth = std::bit_width(root.parts.size() - 1);
      auto [carried, its_merit] = mixture_of(std::move(root.parts), cloud, depth);
      const auto modes = [&](const Proposal& each) {
        return each.separate_maps(cloud.points, cloud.weights);
      };
      const double allowance = carried.size() > best.size() ? 0 : least_gain;
      if (std::pair(modes(carried), its_merit + allowance) > std::pair(modes(best), merit))
        best = std::move(carried);
    }
  }
  best.has_prior = has_prior;
  for (Autoregression& map : best.maps) map.set_turns(turns);
  return best;
}

void Proposal::refine(const MatrixView& points, const Vector& weights, const Vector& log_measure) {
  const Matrix shares = shares_of_maps(points);
  for (Index k = 0; k < size(); ++k) {
    const Vector own = weights.cwiseProduct(shares.col(k));
    if (own.any()) maps[k].refine(points, own / own.sum(), log_measure);
  }
  fit_ladder(points, weights);
}

void Proposal::even_out(double share) {
  log_shares = ((1 - share) * log_shares.array().exp() + share / size()).log();
}

}  // namespace radonflow
