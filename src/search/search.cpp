#include "search/search.hpp"

#include <cmath>
#include <set>
#include <utility>

#include "base/require.hpp"
#include "core/particles.hpp"
#include "core/statistics.hpp"
#include "search/breeding.hpp"
#include "search/separation.hpp"

namespace radonflow {
namespace {

// Gradients for climbs and sketches.
constexpr Index calm_allowance = 500, allowance_for_each_summit = 2000;
// A basin may span under one in 400 of the orders of magnitude that are tried on a plateau.
constexpr Index plateau_allowance = 25'000;
constexpr Index most_for_summits = 100'000;
constexpr Index longest_listing = 300'000;  // regions that still turn up by then are a crowd
Index troubled_allowance(Index dim) { return std::min(5000 * std::sqrt(dim), 20'000.0); }

constexpr Index telling_summits = 4;  // so many are a sign of very many
constexpr Index most_regions = 160;   // 5! labellings can be listed, and 6! cannot
constexpr Index most_summits = 512, most_light_charts = 16, most_exact_charts = 32;
constexpr Index troubled_width = 64, tempered_particles = 256, least_tempering_cost = 20'000;
constexpr Index most_verified_dim = 8;  // in more, a few draws of a fair map can miss its mass
constexpr double rivalry = 4;  // in a crowd, only summits within so many nats of the best count
constexpr double plateau_scale = 12;  // of logits

Matrix distinct_rows(const Matrix& points) {
  std::set<std::vector<double>> seen;
  std::vector<Index> rows;
  for (Index i = 0; i < points.rows(); ++i) {
    if (seen.emplace(points.row(i).begin(), points.row(i).end()).second) rows.push_back(i);
  }
  return points(rows, Eigen::seqN(0, points.cols()));
}

}  // namespace

Search::Search(const Target& target, Region first, const Matrix& starts, const Matrix& marks,
               double least_share)
    : least_share_(least_share), chains_(first.chains.points.rows()), allowance_(calm_allowance) {
  const Chart& chart = found_.atlas.charts.emplace_back(std::move(first));
  terrain_ = Terrain(target, chart, starts);
  found_.summits = terrain_.centre.transpose();
  scouts_.add(distinct_rows(starts), Scouts::Errand::hunch);
  scouts_.add(terrain_.clamped(-found_.summits), Scouts::Errand::chance);
  scouts_.add(chart.near_centre(), Scouts::Errand::spike);
  scouts_.add(distinct_rows(chart.region.strays), Scouts::Errand::stray);
  scouts_.add(distinct_rows(marks), Scouts::Errand::mark);
}

std::optional<Found> Search::step(const Target& target, const Budget& budget, Random random) {
  const Index before = budget.spent();
  if (!std::exchange(has_begun_, true)) begin(target, budget, random.stream(-1));
  if (found_.finding || !work(target, budget, random)) return conclude();
  spent_ += budget.spent() - before;
  return {};
}

void Search::begin(const Target& target, const Budget& budget, Random random) {
  Chart& first = found_.atlas.charts[0];
  if (target.dim() <= most_verified_dim && budget.allows(Chart::verifying_cost))
    first.verify(target, random.stream(0));
  if (budget.allows(sketch_cost(target.dim()))) make_exact(first, target, random.stream(1));
  std::vector<Chart> hills = hills_within(target, first, terrain_, budget, random.stream(2));
  if (hills.empty()) return;
  scouts_.add(first.region.chains.points, Scouts::Errand::stray);
  found_.keeps_first = false;
  found_.atlas.charts = {hills[0]};
  found_.summits = hills[0].centre().transpose();
  terrain_.shape = hills[0].region.affine;
  terrain_.centre = hills[0].centre();
  for (const Chart& hill : hills) scouts_.add(hill.near_centre(), Scouts::Errand::spike);
}

// Returns whether there was anything to do that the budget allows.
bool Search::work(const Target& target, const Budget& budget, Random random) {
  const Index before = budget.spent();
  std::ranges::stable_sort(leads_, {}, &Lead::level);
  while (!leads_.empty() && !is_worth_a_sketch(leads_.back())) {
    if (leads_.back().is_summit && is_troubled()) note_summit(leads_.back().point);
    leads_.pop_back();
  }
  if (tempering_) {
    if (!tempering_->step(target, budget.less(budget.left() / 8), random)) end_tempering();
  } else if (twins_.has_a_pair() && (others_matter() || atlas().symmetry.order() > 1) &&
             !found_.is_crowded && budget.allows(Twins::cost(target.dim()))) {
    if (auto wider = twins_.compare(target, terrain_, atlas(), budget, random))
      set_symmetry(std::move(*wider));
  } else if (!leads_.empty()) {
    if (!budget.allows(sketch_cost(target.dim()) + checked_images)) return false;
    const Lead lead = std::move(leads_.back());
    leads_.pop_back();
    follow(target, lead, budget, random);
    effort_ += budget.spent() - before;
  } else if (!has_probed_ && !scouts_.has_duty()) {
    probe(target, budget, random);
  } else if (!sweep_.finished() && scouts_.is_idle()) {
    if (!budget.allows(sweep_.cost())) return false;
    scouts_.add(sweep_.step(target, terrain_), Scouts::Errand::spike);
  } else if (is_troubled() && !has_tempered_ && budget.allows(least_tempering_cost) &&
             (effort_ > troubled_allowance(target.dim()) / 4 || found_.is_crowded)) {
    start_tempering();
  } else if (summit_count_ >= telling_summits && !has_tried_neighbours_) {
    has_tried_neighbours_ = true;
    scouts_.add(neighbours_of(atlas().heaviest(), found_.summits), Scouts::Errand::hunch);
  } else if (!scouts_.is_idle() || (effort_ < allowance_ && !found_.is_crowded)) {
    if (!budget.allows(width())) return false;
    scout(target, random);
    effort_ += budget.spent() - before;
  } else if (auto strangest = scouts_.take_strangest();
             strangest && !found_.is_crowded &&
             budget.allows(sketch_cost(target.dim()) + checked_images)) {
    strangest->point = atlas().symmetry.folded(strangest->point.transpose()).row(0);
    follow(target, *strangest, budget, random);
  } else {
    return false;
  }
  return true;
}

void Search::probe(const Target& target, const Budget& budget, Random random) {
  has_probed_ = true;
  if (budget.allows(Terrain::plateau_cost))
    terrain_.find_plateau(target, atlas().charts[0].region.chains, random.stream(0));
  if (terrain_.has_plateau()) allowance_ = std::max(allowance_, plateau_allowance);
  const Sightings seen = walk_rays(target, terrain_, budget, random.stream(1));
  scouts_.add(seen.starts, Scouts::Errand::hunch);
  scouts_.add(screen_the_outskirts(target, terrain_, atlas(), budget, random.stream(2)),
              atlas().charts[0].is_exact() ? Scouts::Errand::echo : Scouts::Errand::hunch);
  if (seen.shell) leads_.push_back(*seen.shell);
  sweep_ = Sweep(target.dim(), budget.left() / 3);
}

void Search::scout(const Target& target, Random random) {
  const bool takes_more = effort_ < allowance_ && !found_.is_crowded && sweep_.finished();
  const Index count = takes_more ? scouts_.vacancies(width()) : 0, ruled_out = scouts_.ruled_out();
  const Matrix spare = is_troubled() ? bred_starts(atlas(), found_.summits, terrain_, count, random)
                                     : terrain_.scatter(count, random);
  const Symmetry& symmetry = atlas().symmetry;
  for (Lead& lead : scouts_.step(target, terrain_, atlas(), symmetry.folded(spare), width())) {
    lead.point = symmetry.folded(lead.point.transpose()).row(0);
    if (lead.is_summit) twins_.note(lead, terrain_, symmetry);
    leads_.push_back(std::move(lead));
  }
  // Where a start can be ruled out at a glance, it pays to try more.
  if (others_matter()) effort_ -= (scouts_.ruled_out() - ruled_out) / 2;
}

bool Search::is_worth_a_sketch(const Lead& lead) const {
  if (lead.is_shell) return true;
  const Index dim = lead.point.size();
  const double fall = terrain_.usual_level - lead.level;
  if (found_.is_crowded && (fall + dim / 2.0 > rivalry)) return false;
  const Vector level = Vector::Constant(1, lead.level);
  if (atlas().read(lead.point.transpose(), level).surprise[0] < 0) return false;
  if (light_.read(lead.point.transpose(), level).surprise[0] < 0) return false;
  if (is_among(followed_, lead.point, std::min(lead.width, 1.0) / 2)) return false;
  if (!lead.is_summit && lead.is_marked && !is_troubled()) return true;
  // Climbs that stop short in a funnel's neck, or on a long ridge, all stop in different places.
  if (!lead.is_summit) return fall < usual_fall(dim) && (!has_been_misled_ || others_matter());
  // A lower summit may still hold mass if it is wider. A climb gives only a hint of its width,
  // which is trusted once many sketches have shown nothing.
  const bool is_strict = light_.size() == most_light_charts;
  if (!is_troubled() || fall < (is_strict ? 12 - dim / 2.0 : 2 * usual_fall(dim))) return true;
  return !atlas().dwarfs(lead.level + terrain_.shape.log_determinant() +
                         dim * std::log((is_strict ? 2.8 : 4) * lead.width));
}

void Search::follow(const Target& target, const Lead& lead, const Budget& budget, Random random) {
  if (!lead.is_shell && !holds_at(atlas().symmetry, target, lead.point, lead.level, checked_images,
                                  random.stream(-2)))
    return drop_symmetry(lead.point);
  auto [verdict, chart] = sketch(target, lead, terrain_.shape, atlas(), random);
  using enum Sketch::Verdict;
  const bool has_mass = verdict != known && !atlas().dwarfs(chart.log_mass + chart.slack());
  const Particles& cloud = chart.region.chains;
  bool is_new =
      has_mass ||
      (verdict == hill && quantile(light_.read(cloud.points, cloud.log_density).surprise, 0.5) > 0);
  if (is_new && found_.keeps_first && !others_matter() && (has_mass || !is_troubled())) {
    const Chart& first = atlas().charts[0];
    const bool matters = chart.log_mass + chart.slack() > first.log_mass + std::log(least_share_);
    is_new = is_apart(target, chart, matters, first, budget, random.stream(-1));
  }
  if (!is_new) {
    has_been_misled_ |= !lead.is_summit && !lead.is_shell;
    if (!lead.is_shell && followed_.rows() < most_summits)
      append_rows(followed_, lead.point.transpose());
  } else if (has_mass && verdict == unbounded && !terrain_.has_plateau()) {
    found_.finding = {Doubt::no_mixing};  // on a plateau, growth is only a slope towards the bulk
  } else if (has_mass && last_discovery_ >= 0 && !lead.is_shell &&
             is_adjoining(target, chart, atlas(), budget)) {
    chart.adjoins = true;
    found_.atlas.charts.push_back(std::move(chart));
  } else if (has_mass) {
    if (budget.allows(sketch_cost(target.dim())) && atlas().size() < most_exact_charts)
      make_exact(chart, target, random.stream(-3));
    note_summit(chart.centre());
    add_region(std::move(chart));
  } else {
    note_summit(chart.centre());
    if (light_.size() < most_light_charts) light_.charts.push_back(std::move(chart));
  }
}

bool Search::is_among(const Matrix& points, const Vector& point, double widths) const {
  return std::ranges::any_of(points.rowwise(), [&](const auto& other) {
    return terrain_.are_near(other.transpose(), point, widths);
  });
}

void Search::note_summit(const Vector& point) {
  if (is_among(found_.summits, point, 2)) return;
  ++summit_count_;
  if (found_.summits.rows() < most_summits) append_rows(found_.summits, point.transpose());
  if (allowance_ < most_for_summits) allowance_ += allowance_for_each_summit;
}

void Search::add_region(Chart chart) {
  terrain_.include(chart.centre());
  const double excess = chart.log_mass - atlas().heaviest().log_mass;
  const bool matters = excess + chart.slack() > std::log(least_share_);
  if (excess > 0) terrain_.usual_level = quantile(chart.region.chains.log_density, 0.5);
  if (excess > 1) has_tried_neighbours_ = false;
  const Matrix images = atlas().symmetry.images(chart.centre(), checked_images, Random(0));
  const auto is_in_place = [&](const auto& image) {
    return terrain_.are_near(image.transpose(), chart.centre(), 0.5);
  };
  // A symmetry that only shuffles lesser regions, as a lattice's does, costs more than it saves.
  if (excess > 1 && images.rows() > 1 && std::ranges::all_of(images.rowwise(), is_in_place))
    drop_symmetry(chart.centre());
  scouts_.add(terrain_.clamped(-chart.centre().transpose()), Scouts::Errand::chance);
  scouts_.add(chart.near_centre(), Scouts::Errand::spike);
  std::vector<Chart>& charts = found_.atlas.charts;
  charts.push_back(std::move(chart));
  for (Index k = atlas().size() - 1; k >= 0; --k) {
    if (!atlas().dwarfs(charts[k].log_mass + charts[k].slack())) continue;
    found_.keeps_first &= k > 0;
    if (light_.size() < most_light_charts) light_.charts.push_back(std::move(charts[k]));
    charts.erase(charts.begin() + k);
  }
  found_.is_crowded |= atlas().size() > most_regions;
  if (!matters && (is_troubled() || !others_matter())) return;
  last_discovery_ = effort_;
  found_.is_crowded |= effort_ > longest_listing;
  allowance_ = std::max(allowance_, 2 * effort_ + troubled_allowance(terrain_.centre.size()));
}

// Regions on other sides than the first's are climbed anew from their images.
void Search::set_symmetry(Symmetry symmetry) {
  std::erase_if(found_.atlas.charts, [&](const Chart& chart) {
    const Matrix centre = chart.centre().transpose(), image = symmetry.folded(centre);
    if (image != centre) scouts_.add(image, Scouts::Errand::spike);
    return image != centre && &chart != atlas().charts.data();
  });
  for (Lead& lead : leads_) lead.point = symmetry.folded(lead.point.transpose()).row(0);
  found_.summits = symmetry.folded(found_.summits);
  found_.atlas.symmetry = std::move(symmetry);
}

// The regions' images, and those of the `witness` against it, must then be found one by one.
void Search::drop_symmetry(const Vector& witness) {
  const Symmetry symmetry = std::exchange(found_.atlas.symmetry, {});
  twins_.give_up();
  const Index each = 1 + 2 * most_regions / atlas().size();
  for (const Chart& chart : atlas().charts)
    scouts_.add(symmetry.images(chart.centre(), each, Random(0)), Scouts::Errand::stray);
  scouts_.add(symmetry.images(witness, most_regions, Random(0)), Scouts::Errand::stray);
}

// The reference covers every summit so far, and the usual starts.
void Search::start_tempering() {
  Matrix sights = atlas().centres();
  append_rows(sights, found_.summits);
  append_rows(sights, terrain_.origin.transpose());
  const Vector lowest = sights.colwise().minCoeff(), highest = sights.colwise().maxCoeff();
  Vector scale = ((highest - lowest) / 2).cwiseMax(2 * terrain_.shape.scale()).cwiseMax(1);
  scale = (terrain_.hidden.array() > 0)
              .select(scale.cwiseMin((terrain_.upper - terrain_.lower) / 6), scale);
  tempering_.emplace((terrain_.flat.array() > 0).select(0, (lowest + highest) / 2),
                     scale.cwiseMax(plateau_scale * terrain_.flat),
                     std::max(tempered_particles / (is_rugged() ? 1 : 2), chains_));
  has_tempered_ = true;
}

void Search::end_tempering() {
  has_tried_neighbours_ = false;
  found_.population = tempering_->particles();
  for (const Matrix& points : {tempering_->keepsakes(), found_.population.points})
    scouts_.add(atlas().symmetry.folded(distinct_rows(points)), Scouts::Errand::hunch);
  tempering_.reset();
}

bool Search::others_matter() const {
  double others = 0;
  const Chart& heaviest = atlas().heaviest();
  for (const Chart& chart : atlas().charts) {
    if (&chart != &heaviest) others += std::exp(chart.log_mass + chart.slack() - heaviest.log_mass);
  }
  return others > least_share_;
}

bool Search::is_rugged() const {
  return summit_count_ >= telling_summits || terrain_.has_plateau();
}

bool Search::is_troubled() const { return last_discovery_ >= 0 || is_rugged(); }

Index Search::width() const { return is_troubled() ? std::max(chains_, troubled_width) : chains_; }

Found Search::conclude() {
  const bool is_cut_short = effort_ < allowance_ && !found_.is_crowded;
  const bool was_finding_more = atlas().size() > 2 && effort_ < 1.5 * last_discovery_;
  const bool is_blind = summit_count_ >= 4 * telling_summits || terrain_.has_plateau();
  const auto is_urgent = [&](const Lead& lead) {
    return (lead.is_marked || lead.is_summit) && is_worth_a_sketch(lead);
  };
  if (!found_.finding && (scouts_.has_duty() || std::ranges::any_of(leads_, is_urgent) ||
                          (is_cut_short && was_finding_more) || (is_blind && !has_tempered_)))
    found_.finding = {Doubt::unfinished_search, 1.0 * spent_};
  found_.note =
      text("The search for other modes took ", spent_, " gradients: it tried ", scouts_.starts(),
           " starts", has_tempered_ ? " and tempering" : "",
           is_cut_short ? ", as far as the budget allowed," : "", " and met ",
           summit_count_ > most_summits ? text("over ", most_summits) : text(summit_count_),
           summit_count_ == 1 ? " summit" : " summits");
  if (const Index order = atlas().symmetry.order(); order > 1)
    found_.note +=
        text(". The density is the same under ", order, " linear maps, such as relabellings");
  if (!others_matter()) {
    found_.keeps_first &= &atlas().heaviest() == atlas().charts.data();
    found_.atlas.charts = {atlas().heaviest()};
  }
  return std::move(found_);
}

void Found::persist(Archive& archive) {
  archive("atlas", atlas);
  archive("keeps_first", keeps_first);
  archive("is_crowded", is_crowded);
  archive("summits", summits);
  archive("population", population);
  archive("finding", finding);
  archive("note", note);
}

void Search::persist(Archive& archive) {
  archive("found", found_);
  archive("light", light_);
  archive("terrain", terrain_);
  archive("followed", followed_);
  archive("least_share", least_share_);
  archive("chains", chains_);
  archive("has_begun", has_begun_);
  archive("has_probed", has_probed_);
  archive("has_tempered", has_tempered_);
  archive("has_tried_neighbours", has_tried_neighbours_);
  archive("sweep", sweep_);
  archive("scouts", scouts_);
  archive("twins", twins_);
  archive("tempering", tempering_);
  archive("leads", leads_);
  archive("has_been_misled", has_been_misled_);
  archive("summit_count", summit_count_);
  archive("spent", spent_);
  archive("effort", effort_);
  archive("allowance", allowance_);
  archive("last_discovery", last_discovery_);
}

}  // namespace radonflow
