#include "targets/stan_text.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <string_view>
#include <vector>

#include "base/require.hpp"

namespace radonflow {
namespace {

using Tokens = std::vector<std::string_view>;

/// Words, strings and single signs, as views into `program`. Comments are left out.
Tokens tokens_of(std::string_view program) {
  const auto is_word = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  Tokens tokens;
  while (!program.empty()) {
    const auto through = [&](std::string_view end, std::size_t from) {
      return std::min(program.find(end, from), program.size() - end.size()) + end.size();
    };
    std::size_t size = 1;
    if (program.starts_with("//")) {
      size = through("\n", 2);
    } else if (program.starts_with("/*")) {
      size = through("*/", 2);
    } else if (std::isspace(static_cast<unsigned char>(program[0])) == 0) {
      const std::size_t word = std::ranges::find_if_not(program, is_word) - program.begin();
      size = program[0] == '"' ? through("\"", 1) : std::max(word, size);
      tokens.push_back(program.substr(0, size));
    }
    program.remove_prefix(size);
  }
  return tokens;
}

int nesting(std::string_view token) {
  if (token == "(" || token == "[" || token == "{") return 1;
  return token == ")" || token == "]" || token == "}" ? -1 : 0;
}

/// The other end of the bracket at `i`.
std::size_t partner(const Tokens& tokens, std::size_t i) {
  const int step = nesting(tokens.at(i));
  for (int depth = step; depth != 0; depth += nesting(tokens.at(i))) i += step;
  return i;
}

/// The first token of the expression that ends just before `end`, and begins a statement.
std::size_t statement_start(const Tokens& tokens, std::size_t end) {
  for (;; --end) {
    const std::string_view last = tokens.at(end - 1);
    if (last == ";" || last == "{" || last == "else") return end;
    if (nesting(last) == 0) continue;
    const std::size_t open = partner(tokens, end - 1);
    const std::string_view before = tokens.at(open - 1);
    if (last == ")" && (before == "if" || before == "for" || before == "while")) return end;
    const auto inside = tokens.begin() + static_cast<std::ptrdiff_t>(open);
    const auto past = tokens.begin() + static_cast<std::ptrdiff_t>(end);
    if (last == "}" && (open + 2 == end || std::find(inside, past, ";") != past)) return end;
    end = open + 1;
  }
}

/// Stan's own discrete laws have one of these in their names.
bool is_discrete(std::string_view law, const Tokens& tokens) {
  const auto mentions = [&](std::string_view suffix) {
    return std::ranges::find(tokens, text(law, suffix)) != tokens.end();
  };
  if (mentions("_lpdf") || mentions("_lpmf")) return mentions("_lpmf");
  constexpr std::array stems = {"bernoulli",      "binomial",       "categorical",
                                "discrete_range", "hypergeometric", "multinomial",
                                "ordered_",       "poisson",        "yule_simon"};
  return std::ranges::any_of(stems, [&](auto stem) { return law.find(stem) != law.npos; });
}

}  // namespace

std::string without_generated_quantities(const std::string& program) {
  const Tokens tokens = tokens_of(program);
  constexpr std::array<std::string_view, 2> heading = {"generated", "quantities"};
  const auto last_block = std::search(tokens.begin(), tokens.end(), heading.begin(), heading.end());
  return last_block == tokens.end() ? program : std::string(program.data(), last_block->data());
}

std::string with_constants(const std::string& program) {
  std::string normalised = program;
  const Tokens original = tokens_of(program);
  for (auto word = original.rbegin(); word != original.rend(); ++word) {
    if (word->ends_with("_lupdf") || word->ends_with("_lupmf")) {
      normalised.erase(word->data() - program.data() + word->size() - 4, 1);
    }
  }

  // y ~ law(θ) T[a, b]; stays, since Stan then minds the truncation, and gains what it drops.
  const Tokens tokens = tokens_of(normalised);
  const auto between = [&](std::size_t first, std::size_t end) {
    return std::string_view(tokens.at(first).data(), tokens.at(end).data());
  };
  std::string rewritten;
  const char* copied = normalised.data();
  for (std::size_t tilde = 0; tilde < tokens.size(); ++tilde) {
    if (tokens[tilde] != "~") continue;
    const std::size_t first = statement_start(tokens, tilde), close = partner(tokens, tilde + 2);
    const bool is_truncated = tokens.at(close + 1) != ";";
    const std::size_t last = is_truncated ? partner(tokens, close + 2) + 1 : close + 1;
    const std::string_view law = tokens[tilde + 1];
    const std::string call = text(is_discrete(law, tokens) ? "pmf(" : "pdf(", between(first, tilde),
                                  "|", between(tilde + 3, close), ")");
    rewritten.append(copied, tokens[first].data());
    rewritten += is_truncated ? text("{", between(first, last), "; target += ", law, "_l", call,
                                     " - ", law, "_lu", call, ";}")
                              : text("target += ", law, "_l", call, ";");
    copied = tokens.at(last).data() + 1;
  }
  return rewritten.append(copied);
}

}  // namespace radonflow
