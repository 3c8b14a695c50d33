#include "entries.hpp"

namespace {

// Inputs: the draws, n, weights, scores, a Gaussian kernel's bandwidth and perhaps g.
Entries::value_type thinning(const std::string& method) {
  return {"thin " + method, [=](const Inputs& in) -> Work {
            rf::ThinOptions options{.method = method, .weights = in.vector(2), .scores = in[3]};
            if (in[4].size() > 0) options.kernel = rf::GaussianKernel(in.number(4));
            if (in.size() > 5) options.oversampling = in.count(5);
            return [=, &in] { rf::thin(in[0], in.count(1), options); };
          }};
}

// Inputs: the draws, or else a row of variances; n; weights; and for a named method, the start, the
// steps and their size.
Entries::value_type quantizing(const std::string& method, bool is_normal,
                               const std::optional<rf::Kernel>& kernel = {}) {
  return {"quantize " + method + (is_normal ? " normal" : ""), [=](const Inputs& in) -> Work {
            rf::QuantizeOptions options{
                .method = method, .kernel = kernel, .weights = in.vector(2)};
            if (method != "auto") {
              options.standardize = false;
              options.init = in[3];
              if (in[4].size() > 0) options.steps = in.count(4);
              if (in[5].size() > 0) options.step_size = in.number(5);
            }
            if (!is_normal) return [=, &in] { rf::quantize(in[0], in.count(1), options); };
            const rf::targets::Gaussian target(rf::Vector::Zero(in[0].cols()), in[0]);
            return [=, &in] { rf::quantize(target, in.count(1), options); };
          }};
}

// Inputs: the draws, and the points whose first n the method returns.
Work study(const Inputs& in) {
  rf::StudyOptions options{.sizes = {}};
  for (int k = 0; k < 6; ++k) options.sizes.push_back(in[1].rows() >> k);
  const auto errors = [&](rf::Index n, rf::Seed seed) {
    const rf::MeasureOptions measure{.kernel = rf::GaussianKernel(1.0)};
    rf::Random random(seed);
    rf::Matrix drawn(n, in[0].cols());
    for (auto row : drawn.rowwise()) row = in[0].row(random.below(in[0].rows()));
    return rf::Vector{{rf::mmd(in[1].topRows(n), in[0], measure), rf::mmd(drawn, in[0], measure)}};
  };
  return [=] { rf::error_curves(errors, options); };
}

const bool added = add_entries({
    thinning("auto"),
    thinning("herding"),
    thinning("stein"),
    thinning("kernel-thinning"),
    quantizing("auto", false),
    quantizing("mmd", true, rf::GaussianKernel(1.0)),
    quantizing("ksd", true, rf::IMQKernel(1.0)),
    quantizing("energy", false),
    quantizing("mmd-flow", false, rf::GaussianKernel(1.0)),
    quantizing("sliced-wasserstein", false),
    quantizing("herding", true, rf::GaussianKernel(1.0)),
    quantizing("stein-points", true, rf::IMQKernel(1.0)),
    {"study", study},
});

}  // namespace
