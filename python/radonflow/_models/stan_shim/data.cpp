// Stan's JSON reader is slow to compile and the same for every model, so it is built apart, once.

#include <memory>
#include <sstream>
#include <stan/io/json/json_data.hpp>

std::unique_ptr<stan::io::var_context> parse_data(const char* json) {
  std::istringstream stream(json);
  return std::make_unique<stan::json::json_data>(stream);
}
