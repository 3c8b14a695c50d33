#include "radonflow/stan.hpp"

#include <dlfcn.h>

#include <cmath>
#include <filesystem>
#include <limits>
#include <mutex>
#include <optional>

#include "backend/threads.hpp"
#include "core/checks.hpp"

namespace radonflow {
namespace {

constexpr int rejected = -1;  // BridgeStan's code for any failure. Our shim gives −2 for a fault.
constexpr Index rows_per_generator = 16;  // Stan's generator is slow to seed
constexpr double nanoseconds_per_row = 1000;

/// BridgeStan's functions. A library is never closed, since threads keep its autodiff tapes.
struct Library {
  explicit Library(const std::string& path)
      : handle(dlopen(std::filesystem::absolute(path).c_str(), RTLD_NOW | RTLD_LOCAL)) {}

  template <class Function>
  Function* find(const char* name) const {
    if (handle == nullptr) throw std::invalid_argument(text("cannot load the model: ", dlerror()));
    void* address = dlsym(handle, name);
    require(address != nullptr, "the library has no ", name, ", so BridgeStan 2 did not build it");
    return reinterpret_cast<Function*>(address);
  }

  using Construct = void*(const char*, unsigned, char**);
  using Gradient = int(const void*, bool, bool, const double*, double*, double*, char**);
  using Constrain = int(const void*, bool, bool, const double*, double*, void*, char**);
  using Unconstrain = int(const void*, const double*, double*, char**);
  using Names = const char*(const void*, bool, bool);

  void* handle;
  Construct* construct = find<Construct>("bs_model_construct");
  Gradient* gradient = find<Gradient>("bs_log_density_gradient");
  Constrain* constrain = find<Constrain>("bs_param_constrain");
  Unconstrain* unconstrain = find<Unconstrain>("bs_param_unconstrain");
  Names* names = find<Names>("bs_param_names");
  int (*dim)(const void*) = find<int(const void*)>("bs_param_unc_num");
  const char* (*info)(const void*) = find<const char*(const void*)>("bs_model_info");
  void* (*new_generator)(unsigned, char**) = find<void*(unsigned, char**)>("bs_rng_construct");
  void (*free_generator)(void*) = find<void(void*)>("bs_rng_destruct");
  void (*free_model)(void*) = find<void(void*)>("bs_model_destruct");
  void (*free_message)(char*) = find<void(char*)>("bs_free_error_msg");
};

using Owned = std::unique_ptr<void, void (*)(void*)>;

struct Failure {
  int code;
  std::string message;
};

std::vector<std::string> split_at_commas(const char* list) {
  std::vector<std::string> names;
  std::istringstream stream(list);
  for (std::string name; std::getline(stream, name, ',');) names.push_back(name);
  return names;
}

unsigned stan_seed(Random random) { return static_cast<unsigned>(random.bits() >> 33); }

}  // namespace

class StanTarget::Model {
 public:
  Model(const std::string& path, const std::string& data, Seed seed)
      : library(path), instance(nullptr, library.free_model) {
    const auto failure = call([&](char** message) {
      instance.reset(library.construct(data.c_str(), stan_seed(Random(seed)), message));
      return instance ? 0 : rejected;
    });
    if (failure) throw std::invalid_argument(failure->message);
    require(library.dim(instance.get()) > 0, "the Stan model has no parameters to sample");
    has_threads_ = std::string_view(library.info(instance.get())).find("STAN_THREADS=true") !=
                   std::string_view::npos;
    names = split_at_commas(library.names(instance.get(), true, true));
    parameter_count = std::ssize(split_at_commas(library.names(instance.get(), false, false)));
    constrained_count = std::ssize(split_at_commas(library.names(instance.get(), true, false)));
  }

  /// Makes one call into Stan, alone if the library has only one autodiff tape.
  template <class Call>
  std::optional<Failure> call(const Call& into_stan) const {
    static std::mutex only_tape;
    const auto lock = has_threads_ ? std::unique_lock<std::mutex>() : std::unique_lock(only_tape);
    char* message = nullptr;
    const int code = into_stan(&message);
    if (code == 0) return std::nullopt;
    Failure failure{code, message != nullptr ? message : "Stan gave no reason"};
    library.free_message(message);
    return failure;
  }

  /// With a generator, includes the generated quantities.
  std::optional<Failure> constrain(const double* point, double* values, void* generator) const {
    return call([&](char** message) {
      return library.constrain(instance.get(), true, generator != nullptr, point, values, generator,
                               message);
    });
  }

  Library library;
  Owned instance;
  std::vector<std::string> names;
  Index parameter_count = 0, constrained_count = 0;

  std::mutex rejection_mutex;
  std::string last_rejection;

 private:
  bool has_threads_ = false;
};

StanTarget::StanTarget(const std::string& library, const std::string& data, Seed seed)
    : StanTarget(std::make_shared<Model>(library, data, seed)) {}

StanTarget::StanTarget(std::shared_ptr<Model> model)
    : PointwiseTarget(model->library.dim(model->instance.get())), model_(std::move(model)) {}

double StanTarget::evaluate_point(const VectorView& point, VectorSpan score) const {
  double log_density = 0;
  auto failure = model_->call([&](char** message) {
    return model_->library.gradient(model_->instance.get(), true, true, point.data(), &log_density,
                                    score.data(), message);
  });
  if (!failure) return log_density;
  require(failure->code == rejected, failure->message);
  if (const std::unique_lock lock(model_->rejection_mutex, std::try_to_lock); lock) {
    model_->last_rejection = std::move(failure->message);
  }
  score.setZero();
  return -std::numeric_limits<double>::infinity();
}

Matrix StanTarget::constrain(const MatrixView& points) const {
  require(points.cols() == dim(), "points must have ", dim(), " columns, not ", points.cols());
  Matrix values = Matrix::Constant(points.rows(), model_->constrained_count, std::nan(""));
  backend::parallel_rows(points.rows(), nanoseconds_per_row, [&](Index i) {
    model_->constrain(points.row(i).data(), values.row(i).data(), nullptr);
  });
  return values;
}

StanTarget::Generated StanTarget::generate(const MatrixView& points, Seed seed) const {
  require(points.cols() == dim(), "points must have ", dim(), " columns, not ", points.cols());
  Matrix values = Matrix::Constant(points.rows(), std::ssize(names()), std::nan(""));
  std::vector<std::string> failures(backend::block_count(points.rows(), rows_per_generator));
  const auto generate_block = [&](Index first, Index size) {
    const Library& library = model_->library;
    const Owned generator(library.new_generator(stan_seed(Random(seed).stream(first)), nullptr),
                          library.free_generator);
    for (Index i = first + size - 1; i >= first; --i) {
      const double* point = points.row(i).data();
      if (const auto failure = model_->constrain(point, values.row(i).data(), generator.get())) {
        failures[first / rows_per_generator] = failure->message;
        model_->constrain(point, values.row(i).data(), nullptr);  // keeps the parameters
      }
    }
  };
  backend::parallel_blocks(points.rows(), rows_per_generator, nanoseconds_per_row, generate_block);
  std::erase(failures, "");
  return {std::move(values), failures.empty() ? "" : failures.front()};
}

Matrix StanTarget::unconstrain(const MatrixView& values) const {
  require(values.cols() >= parameter_count(), "values must have a column for each of the ",
          parameter_count(), " parameters, but has ", values.cols());
  Matrix points(values.rows(), dim());
  backend::parallel_rows(values.rows(), nanoseconds_per_row, [&](Index i) {
    const auto failure = model_->call([&](char** message) {
      return model_->library.unconstrain(model_->instance.get(), values.row(i).data(),
                                         points.row(i).data(), message);
    });
    if (failure) throw std::invalid_argument(text("draw ", i + 1, ": ", failure->message));
    require(points.row(i).allFinite(), "draw ", i + 1,
            " lies on a bound. If it was rounded onto it, save more digits (CmdStan's sig_figs)");
  });
  return points;
}

const std::vector<std::string>& StanTarget::names() const { return model_->names; }

Index StanTarget::parameter_count() const { return model_->parameter_count; }

std::string StanTarget::last_rejection() const {
  const std::lock_guard lock(model_->rejection_mutex);
  return model_->last_rejection;
}

}  // namespace radonflow
