#include "entries.hpp"

namespace {

using MakeFlow = std::function<std::shared_ptr<rf::Flow>(const rf::Kernel&)>;

// One plain step on N(0, I). Inputs: the particles and the bandwidth.
auto step_of(const MakeFlow& make_flow) {
  return [=](const Inputs& in) -> Work {
    const auto target = std::make_shared<rf::targets::Gaussian>(rf::Vector::Zero(in[0].cols()), 1);
    const auto kernel = in[1].size() > 0 ? rf::GaussianKernel(in.number(1)) : rf::GaussianKernel();
    const auto run = std::make_shared<rf::Run>(rf::start_sampling(
        *target,
        {.method = make_flow(kernel), .step_size = 1e-3, .steps = 1'000'000'000, .init = in[0]}));
    run->step();
    run->step();
    return [target, run] { run->step(); };
  };
}

template <class Flow>
auto with_kernel() {
  return step_of([](const rf::Kernel& kernel) { return std::make_shared<Flow>(kernel); });
}

template <class Flow, class... Arguments>
auto with(Arguments... arguments) {
  return step_of([=](const rf::Kernel&) { return std::make_shared<Flow>(arguments...); });
}

constexpr auto frame = rf::Directions::frame, single = rf::Directions::single;

const bool added = add_entries({
    {"svgd", with_kernel<rf::SVGD>()},
    {"normalized-svgd", with_kernel<rf::NormalizedSVGD>()},
    {"blob", with_kernel<rf::Blob>()},
    {"birth-death", with_kernel<rf::BirthDeath>()},
    {"langevin", with<rf::Langevin>()},
    {"radon-sobolev, frame", with<rf::RadonSobolev>(frame)},
    {"radon-sobolev, single", with<rf::RadonSobolev>(single)},
    {"radon-wasserstein, frame", with<rf::RadonWasserstein>(rf::Kernel{}, frame)},
    {"radon-wasserstein, single", with<rf::RadonWasserstein>(rf::Kernel{}, single)},
    {"regularized-radon-wasserstein, frame",
     with<rf::RegularizedRadonWasserstein>(rf::Kernel{}, frame)},
    {"radon-stein, frame", with<rf::RadonStein>(rf::Kernel{}, frame)},
});

}  // namespace
