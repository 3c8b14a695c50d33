// Wraps one model from stanc, "model.hpp", in the part of BridgeStan's C interface (version 2) that
// radonflow::StanTarget calls. The Jacobian is always included. The gradient's log density drops
// constants, and the plain one keeps them.
//
// radonflow spreads points over its own threads. So each thread has its own autodiff tape, and the
// rest of Stan is built without threads: reduce_sum then adds in a fixed order, and the library
// needs no TBB, whose conda build does not load beside an older C++ runtime.

#define STAN_THREADS
#include <stan/math/rev/core/autodiffstackstorage.hpp>
#undef STAN_THREADS

// These guards keep out Stan's TBB observer, its profiler and its fixed tolerance.
#define STAN_MATH_REV_CORE_INIT_CHAINABLESTACK_HPP
#define STAN_MATH_REV_CORE_PROFILING_HPP
#define STAN_MATH_PRIM_ERR_CONSTRAINT_TOLERANCE_HPP
#include <string>

namespace stan::math {
struct profile_map {};
template <class T>
struct profile {
  profile(const std::string& /*name*/, profile_map& /*profiles*/) {}
};
constexpr double usual_tolerance = 1e-8;
constexpr double tolerance_for_rounded_values = 1e-3;
static thread_local double CONSTRAINT_TOLERANCE = usual_tolerance;
}  // namespace stan::math

#include <algorithm>
#include <cstring>
#include <memory>
#include <stan/model/model_header.hpp>
#include <stan/services/util/create_rng.hpp>

// Stan's own base class has 16 virtual log densities, and each would be compiled.
namespace stan::model {
template <class Model>
struct base_without_virtuals : prob_grad {
  using prob_grad::prob_grad;
};
}  // namespace stan::model
#define model_base_crtp base_without_virtuals
#define USING_R  // leaves out the factory function, which needs Stan's base class
#include "model.hpp"

std::unique_ptr<stan::io::var_context> parse_data(const char* json);

namespace {

using Generator = decltype(stan::services::util::create_rng(0, 0));

struct Model {
  stan_model stan;
  Eigen::Index parameter_count = 0;
  std::string names[2][2];  // with transformed parameters or not, with generated quantities or not

  Model(stan::io::var_context& data, unsigned seed) : stan(data, seed, &std::cerr) {
    for (const bool transformed : {false, true}) {
      for (const bool generated : {false, true}) {
        std::vector<std::string> list;
        stan.constrained_param_names(list, transformed, generated);
        std::string& joined = names[transformed][generated];
        for (const std::string& name : list) (joined += joined.empty() ? "" : ",") += name;
        if (!transformed && !generated) parameter_count = list.size();
      }
    }
  }
};

/// What a far-out point can cause, as against a fault in the program such as a bad index.
bool is_rejection(const std::exception& error) {
  return dynamic_cast<const std::domain_error*>(&error) != nullptr ||
         dynamic_cast<const std::overflow_error*>(&error) != nullptr ||
         std::strstr(error.what(), "error flag") != nullptr ||             // SUNDIALS' solvers
         std::strstr(error.what(), "setup function failed") != nullptr ||  // KINSOL
         std::strstr(error.what(), "Error in function") != nullptr;  // Boost's special functions
}

/// Runs `work` with a clean tape. Returns 0, or −1 for a rejection, or −2 for a fault.
template <class Work>
int attempt(char** message, const Work& work) {
  static thread_local stan::math::ChainableStack tape;
  int code = 0;
  try {
    work();
  } catch (const std::exception& error) {
    *message = strdup(error.what());
    code = is_rejection(error) ? -1 : -2;
    while (!stan::math::empty_nested()) stan::math::recover_memory_nested();
  }
  stan::math::recover_memory();
  return code;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

void* bs_model_construct(const char* json, unsigned seed, char** message) {
  Model* model = nullptr;
  attempt(message, [&] { model = new Model(*parse_data(json), seed); });
  return model;
}

void bs_model_destruct(void* model) { delete static_cast<Model*>(model); }
void bs_free_error_msg(char* message) { std::free(message); }
const char* bs_model_info(const void* /*model*/) { return "STAN_THREADS=true"; }

const char* bs_param_names(const void* model, bool transformed, bool generated) {
  return static_cast<const Model*>(model)->names[transformed][generated].c_str();
}

int bs_param_unc_num(const void* model) {
  return static_cast<int>(static_cast<const Model*>(model)->stan.num_params_r());
}

void* bs_rng_construct(unsigned seed, char** /*message*/) {
  return new Generator(stan::services::util::create_rng(seed, 1));
}

void bs_rng_destruct(void* generator) { delete static_cast<Generator*>(generator); }

int bs_log_density_gradient(const void* model, bool /*propto*/, bool /*jacobian*/,
                            const double* point, double* log_density, double* score,
                            char** message) {
  const stan_model& stan = static_cast<const Model*>(model)->stan;
  return attempt(message, [&] {
    Eigen::Matrix<stan::math::var, -1, 1> x =
        Eigen::Map<const Eigen::VectorXd>(point, stan.num_params_r());
    stan::math::var result = stan.log_prob<true, true>(x, &std::cerr);
    result.grad();
    *log_density = result.val();
    for (Eigen::Index j = 0; j < x.size(); ++j) score[j] = x[j].adj();
  });
}

int bs_log_density(const void* model, bool /*propto*/, bool /*jacobian*/, const double* point,
                   double* log_density, char** message) {
  const stan_model& stan = static_cast<const Model*>(model)->stan;
  Eigen::VectorXd x = Eigen::Map<const Eigen::VectorXd>(point, stan.num_params_r());
  return attempt(message, [&] { *log_density = stan.log_prob<false, true>(x, &std::cerr); });
}

int bs_param_constrain(const void* model, bool transformed, bool generated, const double* point,
                       double* values, void* generator, char** message) {
  static Generator never_drawn_from = stan::services::util::create_rng(0, 1);
  const stan_model& stan = static_cast<const Model*>(model)->stan;
  Eigen::VectorXd x = Eigen::Map<const Eigen::VectorXd>(point, stan.num_params_r());
  Eigen::VectorXd written;
  const int code = attempt(message, [&] {
    stan.write_array(generated ? *static_cast<Generator*>(generator) : never_drawn_from, x, written,
                     transformed, generated, &std::cerr);
  });
  std::copy_n(written.data(), written.size(), values);  // NaN from a failure onwards
  return code;
}

int bs_param_unconstrain(const void* model, const double* values, double* point, char** message) {
  const Model& self = *static_cast<const Model*>(model);
  stan::math::CONSTRAINT_TOLERANCE = stan::math::tolerance_for_rounded_values;
  const int code = attempt(message, [&] {
    const Eigen::VectorXd given = Eigen::Map<const Eigen::VectorXd>(values, self.parameter_count);
    Eigen::VectorXd x;
    self.stan.unconstrain_array(given, x, &std::cerr);
    std::copy_n(x.data(), x.size(), point);
  });
  stan::math::CONSTRAINT_TOLERANCE = stan::math::usual_tolerance;
  return code;
}
}
#pragma GCC visibility pop
