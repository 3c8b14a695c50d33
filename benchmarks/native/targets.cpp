// The built-in targets, and the default sampler.
#include "entries.hpp"

namespace {

using namespace rf::targets;

template <class Target>
Work evaluating(const Inputs& in, const Target& target) {
  return [target, &in] {
    rf::Vector log_density(in[0].rows());
    rf::Matrix scores = rf::large_matrix(in[0].rows(), in[0].cols());
    target.evaluate(in[0], log_density, scores);
  };
}

template <class Target>
Work of_any_dim(const Inputs& in) {
  return evaluating(in, Target(in[0].cols()));
}

Work mixture(const Inputs& in) {
  std::vector<Gaussian> components;
  for (const auto& mean : in[1].rowwise()) components.emplace_back(mean.transpose(), 1.0);
  return evaluating(in, GaussianMixture(components));
}

Work draw(const Inputs& in) {
  const Gaussian target(rf::Vector::Zero(in.count(1)), 1.0);
  return [target, &in] { (void)target.draw(in.count(0), rf::Random(0)); };
}

template <class Target>
Work sampling(const Inputs& in, const Target& target) {
  return [target, &in] { rf::sample(target, {.n_particles = in.count(0)}); };
}

using In = const Inputs&;

const bool added = add_entries({
    {"gaussian", [](In in) { return evaluating(in, Gaussian(in.vector(1), in[2])); }},
    {"make_gaussian", [](In in) { return [&] { const Gaussian made(in.vector(0), in[1]); }; }},
    {"mixture", mixture},
    {"banana", of_any_dim<Banana>},
    {"funnel", of_any_dim<Funnel>},
    {"student_t", [](In in) { return evaluating(in, StudentT(in[0].cols(), 5)); }},
    {"uniform_cube", of_any_dim<UniformCube>},
    {"logistic", [](In in) { return evaluating(in, LogisticRegression(in[1], in.vector(2))); }},
    {"draw", draw},
    {"sample gaussian",
     [](In in) { return sampling(in, Gaussian(rf::Vector::Zero(in.count(1)), 1)); }},
    {"sample banana", [](In in) { return sampling(in, Banana(in.count(1))); }},
    {"sample funnel", [](In in) { return sampling(in, Funnel(in.count(1))); }},
    {"sample student_t", [](In in) { return sampling(in, StudentT(in.count(1), 5)); }},
});

}  // namespace
