#include "search/separation.hpp"

#include <cmath>
#include <numeric>

#include "adaptation/climbers.hpp"
#include "core/particles.hpp"
#include "search/scouts.hpp"

namespace radonflow {
namespace {

constexpr double gaussian_spread = 0.15, valley_depth = 1, deep_valley = 3, much_mass = 0.02;
constexpr Index transitions = 16, most_leaps = 160;
constexpr double slow_time = 6;  // transitions for each independent draw
constexpr Index climbing_chains = 16, sketched_summits = 4;

bool traps_chains(const Target& target, const Chart& hill, const Chart& first, const Budget& budget,
                  Random random) {
  const Atlas home{{first}};
  const Particles& cloud = hill.region.chains;
  const Vector surprise = home.read(cloud.points, cloud.log_density).surprise;
  std::vector<Index> rows(surprise.size());
  std::iota(rows.begin(), rows.end(), 0);
  std::ranges::stable_sort(rows, std::greater(), [&](Index i) { return surprise[i]; });
  rows.resize(std::min<Index>(first.region.chains.points.rows(), surprise.size() / 2));

  const Map& map = first.region.map;
  Hamiltonian hamiltonian(map.from_target(rows_of(cloud, rows)));
  if (!hamiltonian.chains().log_density.allFinite()) return true;
  hamiltonian.order(transitions);
  const Stride stride = first.region.tuning.stride(std::ssize(rows));
  std::vector<bool> has_left(rows.size());
  for (Index leap = 0; leap < most_leaps && hamiltonian.busy_chains() > 0; ++leap) {
    if (!budget.allows(hamiltonian.busy_chains())) break;
    if (hamiltonian.leap(TargetIn(map, target), stride, random.stream(leap)).empty()) continue;
    const Particles x = map.to_target(hamiltonian.chains());
    const std::vector<bool> is_home = home.read(x.points, x.log_density).is_home;
    for (Index c = 0; c < std::ssize(rows); ++c) has_left[c] = has_left[c] || is_home[c];
    if (2 * count_of(has_left) >= std::ssize(rows)) return false;
  }
  return true;
}

}  // namespace

bool is_apart(const Target& target, const Chart& hill, bool matters, const Chart& first,
              const Budget& budget, Random random) {
  if (hill.spread < gaussian_spread || !budget.allows(valley_cost(1))) return true;
  const Map affine(first.region.affine);
  const Matrix centre = hill.centre().transpose();
  const auto dips_under = [&](const Map& map) {
    const Matrix end = map.points_from_target(centre);
    return !end.allFinite() ||
           across_a_valley(TargetIn(map, target), Vector::Zero(target.dim()), end, valley_depth)[0];
  };
  const bool has_valley =
      dips_under(affine) && (first.region.map.is_affine() || dips_under(first.region.map));
  if (!matters) return has_valley;
  const bool is_heavy = hill.log_mass + hill.slack() > first.log_mass + std::log(much_mass);
  return (has_valley || (is_heavy && first.region.is_mixed)) &&
         traps_chains(target, hill, first, budget, random);
}

bool is_adjoining(const Target& target, const Chart& hill, const Atlas& known,
                  const Budget& budget) {
  if (hill.spread < gaussian_spread || !budget.allows(valley_cost(1))) return false;
  Index nearest = 0;
  known.log_terms(hill.centre().transpose()).row(0).maxCoeff(&nearest);
  const Map map(hill.region.affine);
  const Matrix end = map.points_from_target(known.charts[nearest].centre().transpose());
  return !across_a_valley(TargetIn(map, target), Vector::Zero(target.dim()), end, deep_valley)[0];
}

std::vector<Chart> hills_within(const Target& target, const Chart& first, const Terrain& terrain,
                                const Budget& budget, Random random) {
  if (first.region.is_mixed && first.region.slowest_time < slow_time) return {};
  const Matrix& chains = first.region.chains.points;
  Scouts scouts;
  scouts.add(chains.topRows(std::min(chains.rows(), climbing_chains)), Scouts::Errand::spike);
  std::vector<Lead> summits;
  while (!scouts.is_idle() && budget.allows(climbing_chains)) {
    for (Lead& lead : scouts.step(target, terrain, {}, Matrix(), climbing_chains)) {
      const auto is_near = [&](const Lead& other) {
        return terrain.are_near(other.point, lead.point, 0.5);
      };
      if (lead.is_summit && std::ranges::none_of(summits, is_near))
        summits.push_back(std::move(lead));
    }
  }
  summits.resize(summits.size() > 1 ? std::min(std::ssize(summits), sketched_summits) : 0);
  Atlas hills;
  for (Index k = 0; const Lead& summit : summits) {
    if (!budget.allows(sketch_cost(target.dim()) + valley_cost(sketched_summits))) break;
    auto [verdict, hill] = sketch(target, summit, terrain.shape, hills, random.stream(k++));
    if (verdict != Sketch::Verdict::hill ||
        hill.log_mass < first.log_mass - first.slack() + std::log(much_mass))
      continue;
    const Map map(hill.region.affine);
    if (hills.size() == 0 ||
        count_of(across_a_valley(TargetIn(map, target), Vector::Zero(target.dim()),
                                 map.points_from_target(hills.centres()), valley_depth)) ==
            hills.size())
      hills.charts.push_back(std::move(hill));
  }
  return hills.size() > 1 ? std::move(hills.charts) : std::vector<Chart>();
}

}  // namespace radonflow
