// One Stan model behind BridgeStan's C interface (version 2), which every engine offers.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "radonflow/random.hpp"

namespace radonflow::bridgestan {

struct Failure {
  bool is_fault;  ///< of the program, such as a bad index, and not a rejection of the point
  std::string message;
};
using Outcome = std::optional<Failure>;
using Owned = std::unique_ptr<void, void (*)(void*)>;

struct Library;

class Model {
 public:
  Model(const std::string& library_path, const std::string& data, Seed seed);

  [[nodiscard]] Index dim() const;
  [[nodiscard]] std::vector<std::string> names(bool transformed, bool generated) const;
  [[nodiscard]] Owned new_generator(unsigned seed) const;

  Outcome gradient(const double* point, double& log_density, double* score) const;
  Outcome log_density_with_constants(const double* point, double& log_density) const;
  /// With a generator, includes the generated quantities.
  Outcome constrain(const double* point, double* values, void* generator) const;
  Outcome unconstrain(const double* values, double* point) const;

 private:
  template <class Call>
  Outcome call(const Call& into_stan) const;

  std::shared_ptr<const Library> library_;
  Owned instance_;
  bool has_threads_ = false;
};

/// stanli's one library serves every program, which travels in the data.
std::string stanli_data(const std::string& library_path, const std::string& program,
                        const std::string& data);

}  // namespace radonflow::bridgestan
