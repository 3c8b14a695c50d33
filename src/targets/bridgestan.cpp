#include "targets/bridgestan.hpp"

#include <dlfcn.h>

#include <array>
#include <cstdio>
#include <filesystem>
#include <mutex>
#include <set>

#include "base/require.hpp"

namespace radonflow::bridgestan {

/// A library is never closed, since threads keep its autodiff tapes.
struct Library {
  explicit Library(const std::string& path)
      : handle(dlopen(std::filesystem::absolute(path).c_str(), RTLD_NOW | RTLD_LOCAL)) {}

  template <class Function>
  Function* find(const char* name) const {
    if (handle == nullptr) throw std::invalid_argument(text("cannot load the model: ", dlerror()));
    void* address = dlsym(handle, name);
    require(address != nullptr, "the library has no ", name,
            ", so it is neither stanli's nor one that BridgeStan 2 built");
    return reinterpret_cast<Function*>(address);
  }

  using Construct = void*(const char*, unsigned, char**);
  using Density = int(const void*, bool, bool, const double*, double*, char**);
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
  const int* minor_version = static_cast<const int*>(dlsym(handle, "bs_minor_version"));
};

namespace {

constexpr int failed = -1;  // BridgeStan's code for any failure. Our shim gives −2 for a fault.

bool is_bad_index(const std::string& message) {
  return message.find("index") != std::string::npos &&
         (message.find("out of range") != std::string::npos ||
          message.find("out of bounds") != std::string::npos);
}

}  // namespace

/// Makes one call into Stan, alone if the library has only one autodiff tape.
template <class Call>
Outcome Model::call(const Call& into_stan) const {
  static std::mutex only_tape;
  const auto lock = has_threads_ ? std::unique_lock<std::mutex>() : std::unique_lock(only_tape);
  char* message = nullptr;
  const int code = into_stan(&message);
  if (code == 0) return std::nullopt;
  const std::string reason = message != nullptr ? message : "Stan gave no reason";
  library_->free_message(message);
  return Failure{code != failed || is_bad_index(reason), reason};
}

Model::Model(const std::string& library_path, const std::string& data, Seed seed)
    : library_(std::make_shared<Library>(library_path)), instance_(nullptr, library_->free_model) {
  // Standard output may be carrying the result.
  using Print = void(const char*, std::size_t);
  if (void* set = dlsym(library_->handle, "bs_set_print_callback")) {
    reinterpret_cast<int (*)(Print*, char**)>(set)(
        [](const char* line, std::size_t size) { std::fwrite(line, 1, size, stderr); }, nullptr);
  }
  const auto stan_seed = static_cast<unsigned>(seed ^ (seed >> 32));  // CmdStan's have 32 bits
  const Outcome failure = call([&](char** message) {
    instance_.reset(library_->construct(data.c_str(), stan_seed, message));
    return instance_ ? 0 : failed;
  });
  if (failure) throw std::invalid_argument(failure->message);
  require(dim() > 0, "the Stan model has no parameters to sample");
  has_threads_ = std::string_view(library_->info(instance_.get())).find("STAN_THREADS=true") !=
                 std::string_view::npos;
}

Index Model::dim() const { return library_->dim(instance_.get()); }

std::vector<std::string> Model::names(bool transformed, bool generated) const {
  std::vector<std::string> names;
  std::istringstream stream(library_->names(instance_.get(), transformed, generated));
  for (std::string name; std::getline(stream, name, ',');) names.push_back(name);
  return names;
}

Owned Model::new_generator(unsigned seed) const {
  return {library_->new_generator(seed, nullptr), library_->free_generator};
}

Outcome Model::gradient(const double* point, double& log_density, double* score) const {
  return call([&](char** message) {
    return library_->gradient(instance_.get(), true, true, point, &log_density, score, message);
  });
}

Outcome Model::log_density_with_constants(const double* point, double& log_density) const {
  auto* const density = library_->find<Library::Density>("bs_log_density");
  return call([&](char** message) {
    return density(instance_.get(), false, true, point, &log_density, message);
  });
}

Outcome Model::constrain(const double* point, double* values, void* generator) const {
  // Before BridgeStan 2.7, only a gradient gives a thread the tape that Stan's solvers need.
  thread_local std::set<void*> with_tape;
  const bool is_old = library_->minor_version != nullptr && *library_->minor_version < 7;
  if (is_old && with_tape.insert(library_->handle).second) {
    double log_density = 0;
    gradient(point, log_density, Vector(dim()).data());
  }
  return call([&](char** message) {
    return library_->constrain(instance_.get(), true, generator != nullptr, point, values,
                               generator, message);
  });
}

Outcome Model::unconstrain(const double* values, double* point) const {
  return call([&](char** message) {
    return library_->unconstrain(instance_.get(), values, point, message);
  });
}

std::string stanli_data(const std::string& library_path, const std::string& program,
                        const std::string& data) {
  using Translate = char*(const char*, const char* const*, std::size_t, int, char*, std::size_t);
  const Library library(library_path);
  std::array<char, 8192> error{};
  const std::unique_ptr<char, void (*)(char*)> code(
      library.find<Translate>("stanli_stan_to_mir_with_opts")(program.c_str(), nullptr, 0, 0,
                                                              error.data(), error.size()),
      library.find<void(char*)>("stanli_string_free"));
  require(code != nullptr, error.data());

  const std::size_t open = data.find('{');
  require(open != std::string::npos, "Stan's data must be a JSON object");
  const bool is_empty = data.find('"') == std::string::npos;
  return text(R"({"__stanli": {"build_id": ")", library.find<const char*()>("stanli_build_id")(),
              R"(", "mir": ")", code.get(), is_empty ? "\"}" : "\"},",  // the code is in base 64
              std::string_view(data).substr(open + 1));
}

}  // namespace radonflow::bridgestan
