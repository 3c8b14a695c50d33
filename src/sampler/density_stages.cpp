#include "sampler/density_stages.hpp"

#include <cmath>

#include "base/require.hpp"
#include "core/statistics.hpp"
#include "importance/weights.hpp"

namespace radonflow {
namespace {

constexpr double annealed_by = 0.75;  // of the calls
constexpr Index most_vain_leads = 2, hasty_walks = 1, most_unsettled_walks = 8, least_chains = 64;
constexpr Index many_modes = 5;       // a first run is sized for one, and may lose some of so many
constexpr double first_width = 0.01;  // around a lead, as a share of the path's Gaussian
// A point is unexplained where the proposal falls short by so many nats.
constexpr double surprise_of_a_mark = 4, surprise_of_a_call = 7;
constexpr double mass_worth_a_look = 0.005, mass_that_spoils = 0.02;

}  // namespace

Matrix DensityStages::ask(const DensityTask& task, Random random) {
  if (walking_) return walking_->ask(annealing_.proposal(), random);
  if (following_) return following_->ask(task.plan, random);
  if (!annealing_.is_ready()) return annealing_.ask(task.plan, random);
  return reweighting_.ask(annealing_, task, random);
}

bool DensityStages::tell(const Calls& calls, const DensityTask& task, Random random) {
  if (walking_) return walk(calls, task, random);
  if (!following_ && annealing_.is_ready()) return reweight(calls, task, random);
  (following_ ? *following_ : annealing_)
      .tell(calls, task.plan, task.budget.up_to(annealed_by), random);
  if (following_ && following_->is_ready()) end_following(task, random.stream(1));
  if (annealing_.finding().doubt == Doubt::flat_parameter) return false;
  if (!following_ && annealing_.is_ready() && marks_.size() > 0) {
    marks_ =
        follow_best(marks_.rows(heavier_than(annealing_.surprise(marks_), surprise_of_a_mark)));
  }
  const Index modes = annealing_.modes();
  if (!following_ && annealing_.is_ready() && modes >= many_modes &&
      4 * modes > 5 * searched_modes_ &&
      task.budget.up_to(annealed_by).allows(2 * task.budget.spent())) {
    searched_modes_ = modes;
    following_ = annealing_.again();
  }
  return true;
}

bool DensityStages::reweight(const Calls& calls, const DensityTask& task, Random random) {
  using enum Reweighting::Verdict;
  const auto verdict = reweighting_.tell(calls, annealing_, task);
  if (verdict == Reweighting::Verdict::walk) {
    Walkers walkers = annealing_.walkers();
    walkers.start(annealing_.resample(std::max(least_chains, task.plan.batch), task.plan, random));
    walking_.emplace(std::move(walkers), reweighting_.log_weights(),
                     unsettled_walks_ >= hasty_walks);
    std::ignore = reweighting_.release();
  }
  if (verdict == enough) {
    follow_best(missed(mass_worth_a_look));
    if (!following_) return false;
  }
  if (verdict == enough || verdict == relearn)
    annealing_.tell(reweighting_.release(), task.plan, task.budget.up_to(annealed_by), random);
  return true;
}

bool DensityStages::walk(const Calls& calls, const DensityTask& task, Random random) {
  if (walking_->tell(calls, annealing_, task, random)) return true;
  if (!walking_->is_unsettled(annealing_.proposal()) || ++unsettled_walks_ > most_unsettled_walks ||
      !task.budget.allows(task.budget.spent() / 2))
    return false;
  annealing_.learn(walking_->spaced_draws(), task.plan, task.budget);
  walking_.reset();
  return true;
}

// Even weights say nothing of places where no draw fell, but the earlier rounds went wider.
Calls DensityStages::missed(double least_mass) const {
  const Ledger& ledger = annealing_.ledger();
  const auto rows = heavier_than(annealing_.surprise(ledger.calls()), surprise_of_a_call);
  return shares_of(ledger.log_weights(1))(rows).sum() > least_mass ? ledger.calls().rows(rows)
                                                                   : Calls();
}

Calls DensityStages::follow_best(Calls leads) {
  if (leads.size() == 0 || vain_leads_ >= most_vain_leads || annealing_.finding()) return {};
  Index best = 0;
  leads.log_density.maxCoeff(&best);
  const Calls lead = leads.rows({best});
  following_.emplace(Path{lead.points.row(0), first_width * annealing_.ledger().path().scale}, lead,
                     annealing_.proposal().has_prior);
  leads.log_density[best] = -HUGE_VAL;
  return leads;
}

void DensityStages::end_following(const DensityTask& task, Random random) {
  constexpr Index judged = 64;
  const Vector surprise = annealing_.surprise(following_->resample(judged, task.plan, random));
  if (quantile(surprise, 0.5) < surprise_of_a_mark / 2) ++vain_leads_;
  annealing_.adopt(*following_);
  following_.reset();
}

std::pair<Harvest, std::optional<Estimate>> DensityStages::conclude(const DensityTask& task) {
  const double size = reweighting_.size(), least = task.goal.least;
  if (!walking_ && (size < least || reweighting_.is_doubtful())) {
    Ledger ledger = annealing_.ledger();
    if (size > 0) ledger.add_draws(reweighting_.calls(), annealing_.proposal());
    require(ledger.calls().sound_count() > 0, "the density is zero at every point that was tried");
    const Vector weights = ledger.capped_weights(1, 0.02).first;
    Harvest harvest = harvest_of(ledger.calls(), weights, group_count, task.target);
    harvest.finding = annealing_.finding()    ? annealing_.finding()
                      : annealing_.beta() < 1 ? Finding{Doubt::unfinished_tempering}
                                              : Finding{Doubt::uneven_weights, size};
    return {std::move(harvest), std::nullopt};
  }
  Harvest harvest = walking_ ? walking_->harvest(task.target) : reweighting_.harvest(task.target);
  const double worth = 1 / harvest.reference.worst_own_error();
  if (walking_ && !harvest.finding && worth < least) harvest.finding = {Doubt::slow_mixing, worth};
  if (walking_ && walking_->is_unsettled(annealing_.proposal()))
    harvest.finding = {Doubt::no_mixing};
  if (!walking_ && missed(mass_that_spoils).size() > 0)
    harvest.finding = {Doubt::unfinished_search, static_cast<double>(task.budget.spent())};
  if (annealing_.finding()) harvest.finding = annealing_.finding();
  if (harvest.finding || !task.wants_evidence) return {std::move(harvest), std::nullopt};
  return {std::move(harvest),
          walking_ ? walking_->log_integral(annealing_.proposal()) : reweighting_.log_integral()};
}

const char* DensityStages::activity() const {
  if (walking_) return "drawing with chains";
  if (following_) return "exploring another region";
  return annealing_.is_ready() ? "drawing" : "tempering";
}

void DensityStages::persist(Archive& archive) {
  archive("annealing", annealing_);
  archive("marks", marks_);
  archive("following", following_);
  archive("searched_modes", searched_modes_);
  archive("vain_leads", vain_leads_);
  archive("unsettled_walks", unsettled_walks_);
  archive("reweighting", reweighting_);
  archive("walking", walking_);
}

}  // namespace radonflow
