#include "search/tour.hpp"

#include <cmath>

#include "adaptation/refit.hpp"
#include "core/particles.hpp"
#include "core/statistics.hpp"

namespace radonflow {
namespace {

constexpr double blanket_share = 0.01;
constexpr Index charts_of_a_crowd = 4;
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

/// The heaviest few of a crowd, without those that a flip or two would reach from another.
Atlas landmarks(Atlas crowd, const Vector& widths) {
  std::ranges::stable_sort(crowd.charts, std::greater(), &Chart::log_mass);
  Atlas few;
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

Vector normalised(const Vector& log_masses) {
  return log_masses.array() - log_row_sums(log_masses.transpose())[0];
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
  chains_ = rows_of(chains_, {order.begin(), order.end()});
  atlas_ = found.is_crowded ? landmarks(found.atlas, widths_) : found.atlas;
  add_blanket(found);
  adapters_.assign(atlas_.size(), StepAdapter(rejection_goal));
  place_mirrors(found.summits, random.stream(0));
}

void Tour::add_blanket(const Found& found) {
  const Vector scale = column_variances(chains_.points).cwiseSqrt().cwiseMax(2 * widths_);
  Chart blanket;
  blanket.region.affine = Whitening(column_means(chains_.points), scale);
  blanket.region.map = Map(blanket.region.affine);
  blanket.region.tuning.step_size = widths_.cwiseQuotient(scale).minCoeff();
  blanket.log_mass =
      log_row_sums(found.atlas.log_masses().transpose())[0] + std::log(blanket_share);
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
  const Matrix before = atlas_.log_terms(chains_.points);
  const IndexVector owners = owners_of(before, random.stream(-1));
  const Particles starts = atlas_.from_target(chains_, owners);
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
  const Vector changes = log_row_sums(before) - log_row_sums(after);
  for (Index c = 0; c < count; ++c) {
    const double log_ratio = changes[c] + after(c, owners[c]) - before(c, owners[c]);
    if (std::log(random.uniform()) < log_ratio &&
        hamiltonian.chains().points.row(c) != starts.points.row(c))
      copy_row(ends, c, chains_, c);
  }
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
  const Matrix before = atlas_.log_terms(chains_.points);
  const IndexVector owners = owners_of(before, random.stream(0));
  const Vector log_visits = atlas_.log_visits(), shunned = atlas_.log_masses() - log_visits;
  const IndexVector hosts = owners_of(log_visits.transpose().replicate(count, 1), random.stream(1));
  Matrix z = atlas_.from_target({chains_.points, {}, {}, {}}, owners).points;
  for (Index c = 0; c < count; ++c) {
    if (hosts[c] == owners[c] || random.below(2) == 0) z.row(c) *= -1;
  }
  const Particles ends = atlas_.evaluated_at(target, z, hosts);
  const Vector gains = ends.log_density - log_row_sums(atlas_.log_terms(ends.points)) -
                       chains_.log_density + log_row_sums(before);
  for (Index c = 0; c < count; ++c) {
    const double log_ratio = gains[c] + shunned[hosts[c]] - shunned[owners[c]];
    if (std::log(random.uniform()) < log_ratio && log_ratio < HUGE_VAL)
      copy_row(ends, c, chains_, c);
  }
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

void Tour::learn(const Particles& draws, bool have_hopped, double cost, const Target& target,
                 const Budget& budget, Random random) {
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
        (k < blanket || share > 0.2)) {
      const double gain = refit(chart.region, {rows_of(draws, training), rows_of(draws, held_out)},
                                k < blanket ? share * cost : 0, target, budget, random.stream(k))
                              .misfit_ratio;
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
  atlas_.charts[blanket].log_mass = std::max(
      log_masses[blanket], log_row_sums(log_masses.transpose())[0] + std::log(blanket_share));
}

void Tour::persist(Archive& archive) {
  archive("atlas", atlas_);
  archive("adapters", adapters_);
  archive("chains", chains_);
  archive("mirrored", mirrored_);
  archive("mirrors", mirrors_);
  archive("widths", widths_);
}

}  // namespace radonflow
