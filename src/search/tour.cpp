#include "search/tour.hpp"

#include <cmath>
#include <span>

#include "adaptation/refit.hpp"
#include "core/particles.hpp"
#include "core/statistics.hpp"

namespace radonflow {
namespace {

constexpr double blanket_share = 0.01, ample_share = 0.2;
constexpr Index charts_of_a_crowd = 4, new_landmarks = 2, most_unfolded_charts = 64;
constexpr Index most_leaps = 48, most_halved_leaps = 128;
constexpr double rejection_goal = 0.25;
constexpr Index mirrors_for_each_coordinate = 32;

constexpr Index held_out_period = 4;

/// The target as each chain of `hamiltonian` sees it, under its own chart.
class Charted final : public Target {
 public:
  Charted(const Target& target, const Atlas& atlas, const IndexVector& owners,
          const Hamiltonian& hamiltonian)
      : Target(target.dim()),
        target_(target),
        atlas_(atlas),
        owners_(owners),
        hamiltonian_(hamiltonian) {}

  void evaluate(const MatrixView& points, VectorSpan log_density,
                MatrixSpan scores) const override {
    const IndexVector owners = IndexVector::NullaryExpr(
        points.rows(), [&](Index row) { return owners_[hamiltonian_.chain_at(row)]; });
    const Particles z = atlas_.from_target(atlas_.evaluated_at(target_, points, owners), owners);
    log_density = z.log_density;
    scores = z.scores;
  }

 private:
  const Target& target_;
  const Atlas& atlas_;
  const IndexVector& owners_;
  const Hamiltonian& hamiltonian_;
};

IndexVector owners_of(const Matrix& log_terms, Random random) {
  IndexVector owners(log_terms.rows());
  for (Index i = 0; i < owners.size(); ++i)
    owners[i] = choose(log_terms.row(i).transpose(), random);
  return owners;
}

/// A nonlinear map can lose its digits even among its own typical draws.
bool leads_back(const Map& map, Index dim) {
  const Matrix z = Random(0).normal_matrix(256, dim);
  return (map.points_from_target(map.points_to_target(z)) - z).norm() < 0.01;
}

/// The heaviest few of a crowd, without those that a flip or two would reach from another.
Atlas landmarks(Atlas crowd, const Vector& widths) {
  std::ranges::stable_sort(crowd.charts, std::greater(), &Chart::log_mass);
  Atlas few{{}, std::move(crowd.symmetry)};
  for (Chart& chart : crowd.charts) {
    const auto is_near = [&](const Chart& kept) {
      return ((kept.centre() - chart.centre()).array().abs() > distinct_widths * widths.array())
                 .count() <= 2;
    };
    if (few.size() < charts_of_a_crowd && std::ranges::none_of(few.charts, is_near))
      few.charts.push_back(std::move(chart));
  }
  return few;
}

}  // namespace

Tour::Tour(Found found, Index chains, Random random)
    : widths_(found.atlas.heaviest().region.affine.scale()) {
  const Vector log_visits = found.atlas.log_visits();
  const Index tempered = found.population.points.rows() > 0 ? chains / 4 : 0;
  for (Index c = 0; c < chains; ++c) {
    const Index k = c < found.atlas.size() ? c : choose(log_visits, random);
    const Particles& source =
        c >= chains - tempered ? found.population : found.atlas.charts[k].region.chains;
    append(chains_, rows_of(source, {random.below(source.points.rows())}));
  }
  const IndexVector order = random.permutation(chains);
  const Symmetry& symmetry = found.atlas.symmetry;
  chains_ = symmetry.fold(rows_of(chains_, {order.begin(), order.end()}), random.stream(1));
  atlas_ = found.is_crowded ? landmarks(found.atlas, widths_) : found.atlas;
  add_blanket(found);
  adapters_.assign(atlas_.size(), StepAdapter(rejection_goal));
  chains_ = symmetry.unfold(std::move(chains_), random.stream(2));
  const Matrix summits = found.summits.replicate(std::min<Index>(symmetry.order(), 8), 1);
  place_mirrors(symmetry.unfold({summits, {}, {}, {}}, random.stream(3)).points, random.stream(0));
}

void Tour::add_blanket(const Found& found) {
  const Vector scale = column_variances(chains_.points).cwiseSqrt().cwiseMax(2 * widths_);
  Chart blanket;
  blanket.region.affine = Whitening(column_means(chains_.points), scale);
  blanket.region.map = Map(blanket.region.affine);
  blanket.region.tuning.step_size = widths_.cwiseQuotient(scale).minCoeff();
  blanket.log_mass = log_sum(found.atlas.log_masses()) + std::log(blanket_share);
  atlas_.charts.push_back(std::move(blanket));
}

void Tour::place_mirrors(const Matrix& summits, Random random) {
  std::vector<Index> mirrored;
  for (Index j = 0; j < summits.cols(); ++j) {
    std::vector<double> midpoints;
    for (Index k = 0; k < 64 * mirrors_for_each_coordinate; ++k) {
      const double a = summits(random.below(summits.rows()), j);
      const double b = summits(random.below(summits.rows()), j);
      if (std::abs(a - b) > distinct_widths * widths_[j]) midpoints.push_back((a + b) / 2);
    }
    if (midpoints.empty()) continue;
    mirrored.push_back(j);
    append_rows(mirrors_, Matrix::NullaryExpr(1, mirrors_for_each_coordinate, [&](Index, Index k) {
                  return midpoints[k % midpoints.size()];
                }));
  }
  mirrored_ = Eigen::Map<IndexVector>(mirrored.data(), std::ssize(mirrored));
}

bool Tour::glide(const Target& target, const Budget& budget, bool adapts, Random random) {
  const Index count = chains_.points.rows();
  Particles chains = atlas_.symmetry.fold(chains_, random.stream(-2));
  const Matrix before = atlas_.log_terms(chains.points);
  const IndexVector owners = owners_of(before, random.stream(-1));
  const Particles starts = atlas_.from_target(chains, owners);
  Hamiltonian hamiltonian(starts);
  hamiltonian.order(1);
  Stride stride = Tuning().stride(count);
  for (Index c = 0; c < count; ++c)
    stride.step_sizes[c] = atlas_.charts[owners[c]].region.tuning.step_size;
  stride.most_leaps = most_leaps;
  stride.most_halved_leaps = most_halved_leaps;
  const Charted charted(target, atlas_, owners, hamiltonian);
  Vector rejections(count);
  for (Index leap = 0; hamiltonian.busy_chains() > 0; ++leap) {
    if (!budget.allows(hamiltonian.busy_chains())) return false;
    for (const Outcome& outcome : hamiltonian.leap(charted, stride, random.stream(leap))) {
      const bool meets_wall =
          outcome.ending == Ending::walled || outcome.ending == Ending::undefined;
      rejections[outcome.chain] = meets_wall             ? rejection_goal
                                  : outcome.halvings > 0 ? 1
                                                         : 1 - outcome.acceptance;
    }
  }
  if (adapts) adapt(owners, rejections);

  const Particles ends = atlas_.to_target(hamiltonian.chains(), owners);
  const Matrix after = atlas_.log_terms(ends.points);
  const Vector changes =
      atlas_.log_cover(chains.points, before) - atlas_.log_cover(ends.points, after);
  for (Index c = 0; c < count; ++c) {
    const double log_ratio = changes[c] + after(c, owners[c]) - before(c, owners[c]);
    if (std::log(random.uniform()) < log_ratio &&
        hamiltonian.chains().points.row(c) != starts.points.row(c))
      copy_row(ends, c, chains, c);
  }
  chains_ = atlas_.symmetry.unfold(std::move(chains), random.stream(-3));
  return true;
}

void Tour::adapt(const IndexVector& owners, const Vector& rejections) {
  for (Index k = 0; k < atlas_.size(); ++k) {
    const Vector is_own = (owners.array() == k).cast<double>();
    if (is_own.sum() == 0) continue;
    double& step = atlas_.charts[k].region.tuning.step_size;
    step = std::min(step * adapters_[k].factor(is_own.dot(rejections) / is_own.sum()), 1.8);
  }
}

void Tour::hop(const Target& target, Random random) {
  const Index count = chains_.points.rows();
  Particles chains = atlas_.symmetry.fold(chains_, random.stream(2));
  const Matrix before = atlas_.log_terms(chains.points);
  const IndexVector owners = owners_of(before, random.stream(0));
  const Vector log_visits = atlas_.log_visits(), shunned = atlas_.log_masses() - log_visits;
  const IndexVector hosts = owners_of(log_visits.transpose().replicate(count, 1), random.stream(1));
  Matrix z = atlas_.from_target({chains.points, {}, {}, {}}, owners).points;
  for (Index c = 0; c < count; ++c) {
    if (hosts[c] == owners[c] || random.below(2) == 0) z.row(c) *= -1;
  }
  const Particles ends = atlas_.evaluated_at(target, z, hosts);
  const Vector gains = ends.log_density -
                       atlas_.log_cover(ends.points, atlas_.log_terms(ends.points)) -
                       chains.log_density + atlas_.log_cover(chains.points, before);
  for (Index c = 0; c < count; ++c) {
    const double log_ratio = gains[c] + shunned[hosts[c]] - shunned[owners[c]];
    if (std::log(random.uniform()) < log_ratio && log_ratio < HUGE_VAL)
      copy_row(ends, c, chains, c);
  }
  chains_ = atlas_.symmetry.unfold(std::move(chains), random.stream(3));
}

// Half the time a chain skips the flip, or a symmetric target would be mirrored whole each sweep.
Index Tour::flip(const Target& target, Index mirror, Random random) {
  const Index j = mirrored_[mirror];
  const IndexVector order = random.permutation(chains_.points.rows());
  const std::vector<Index> chosen(order.begin(), order.begin() + order.size() / 2);
  Matrix points = rows_of(chains_, chosen).points;
  for (double& x : points.col(j)) x = 2 * mirrors_(mirror, random.below(mirrors_.cols())) - x;
  const Particles ends = evaluated(target, std::move(points));
  Index leavers = 0;
  for (Index i = 0; const Index c : chosen) {
    if (std::log(random.uniform()) < ends.log_density[i] - chains_.log_density[c]) {
      leavers += std::abs(ends.points(i, j) - chains_.points(c, j)) > distinct_widths * widths_[j];
      copy_row(ends, i, chains_, c);
    }
    ++i;
  }
  return leavers;
}

Index Tour::renew(const Target& target, Index proposals, Random random) {
  const Index count = chains_.points.rows();
  const Particles ends =
      evaluated(target, cascade_->drawn(random.normal_matrix(proposals * count, target.dim())));
  const Vector offered = ends.log_density - cascade_->log_density(ends.points);
  Vector held = chains_.log_density - cascade_->log_density(chains_.points);
  std::vector<bool> is_renewed(count);
  for (Index i = 0; i < offered.size(); ++i) {
    const Index c = i % count;
    if (!(std::log(random.uniform()) < offered[i] - held[c] && offered[i] < HUGE_VAL)) continue;
    copy_row(ends, i, chains_, c);
    held[c] = offered[i];
    is_renewed[c] = true;
  }
  return count_of(is_renewed);
}

void Tour::fit_cascade(const Particles& draws, const Target& target, const Budget& budget,
                       Random random) {
  if (!budget.allows(smeared_points)) return;
  const Particles points = evaluated(target, smeared(draws.points, smeared_points, random));
  if (points.log_density.allFinite()) cascade_.emplace(Map(), points);
}

// The chains may have found a better region than the search did.
void Tour::add_landmark(const Particles& draws, const Target& target, Random random) {
  const IndexVector owners = owners_of(atlas_.log_terms(draws.points), random.stream(0));
  const auto is_unmapped = owners.array() == atlas_.size() - 1;
  if (is_unmapped.count() < ample_share * owners.size()) return;
  Index best = 0;
  const double level = is_unmapped.select(draws.log_density, -HUGE_VAL).maxCoeff(&best);
  auto [verdict, chart] = sketch(target, {draws.points.row(best), level},
                                 atlas_.charts[0].region.affine, {}, random.stream(1));
  if (verdict == Sketch::Verdict::known || verdict == Sketch::Verdict::unbounded) return;
  chart.log_mass = atlas_.charts.back().log_mass;
  atlas_.charts.insert(atlas_.charts.end() - 1, std::move(chart));
  adapters_.emplace(adapters_.end() - 1, rejection_goal);
}

void Tour::learn(Particles draws, bool have_hopped, double cost, const Target& target,
                 const Budget& budget, Random random) {
  draws = atlas_.symmetry.fold(std::move(draws), random.stream(-2));
  for (Index k = 0; k < new_landmarks && have_hopped && budget.allows(sketch_cost(target.dim()));
       ++k)
    add_landmark(draws, target, random.stream(-3 - k));
  const Index count = draws.points.rows(), dim = target.dim(), blanket = atlas_.size() - 1;
  const IndexVector owners = owners_of(atlas_.log_terms(draws.points), random.stream(-1));
  const Vector log_shares = normalised(atlas_.log_masses());
  for (Index k = 0; k < atlas_.size(); ++k) {
    Chart& chart = atlas_.charts[k];
    std::vector<Index> own, training, held_out;
    for (const Index row : random.permutation(count)) {
      if (owners[row] != k) continue;
      (own.size() % held_out_period == 0 ? held_out : training).push_back(row);
      own.push_back(row);
    }
    const double share = static_cast<double>(own.size()) / count;
    if (std::ssize(training) >= std::min<Index>(4 * dim + 16, 256) &&
        (k < blanket || share > ample_share)) {
      const double gain = refit(chart.region, {rows_of(draws, training), rows_of(draws, held_out)},
                                k < blanket ? share * cost : 0, target, budget, random.stream(k))
                              .misfit_ratio;
      if (!leads_back(chart.region.map, dim)) chart.region.map = Map(chart.region.affine);
      if (gain < 0.8) adapters_[k] = StepAdapter(rejection_goal);
      if (!have_hopped && k < blanket) {
        chart.log_mass =
            quantile(log_ratios(chart.region.map.from_target(rows_of(draws, held_out))), 0.5);
      }
    }
    // What was believed before counts as a few draws for each chart.
    if (have_hopped)
      chart.log_mass = std::log(own.size() + 8 * atlas_.size() * std::exp(log_shares[k]));
  }
  const Vector log_masses = atlas_.log_masses();
  atlas_.charts[blanket].log_mass =
      std::max(log_masses[blanket], log_sum(log_masses) + std::log(blanket_share));
}

Atlas Tour::unfolded_atlas() const {
  const Index order = atlas_.symmetry.order(), dim = chains_.points.cols();
  if (order == 1 || order * (atlas_.size() - 1) > most_unfolded_charts) return atlas_;
  const Matrix z = centred(Random(0).normal_matrix(4 * dim + 16, dim));
  Atlas all;
  for (const Chart& chart : std::span(atlas_.charts).first(atlas_.size() - 1)) {
    const Particles cloud = Map(chart.region.affine).to_target({z, {}, {}, -z});
    all.charts.push_back(chart);
    for (Index g = 1; g < order; ++g) {
      Chart& image = all.charts.emplace_back();
      const Particles moved = atlas_.symmetry.image(cloud, g);
      for (int round = 0; round < 2; ++round) image.region.affine.fit(moved, false);
      image.region.map = Map(image.region.affine);
      image.log_mass = chart.log_mass;
    }
  }
  all.charts.push_back(atlas_.charts.back());
  return all;
}

void Tour::persist(Archive& archive) {
  archive("atlas", atlas_);
  archive("cascade", cascade_);
  archive("adapters", adapters_);
  archive("chains", chains_);
  archive("mirrored", mirrored_);
  archive("mirrors", mirrors_);
  archive("widths", widths_);
}

}  // namespace radonflow
