#include "analysis/kernel_names.h"

#include <algorithm>
#include <cctype>
#include <set>
#include <tuple>
#include <unordered_map>

#include "analysis/text.h"

namespace tracecup::analysis {
namespace {

constexpr size_t kMostWords = 4;

bool isInWord(char each) {
  return std::isalnum(static_cast<unsigned char>(each)) != 0 || each == '_';
}

struct TemplateName {
  explicit TemplateName(std::string_view name) {
    const size_t open = std::min(name.find('<'), name.size());
    size_t start = open;
    while (start > 0 && isInWord(name[start - 1])) --start;
    if (open != name.size()) base = name.substr(start, open - start);
    for (auto at = name.begin() + open;
         (at = std::find_if(at, name.end(), isInWord)) != name.end();) {
      const std::string_view word(at, std::find_if_not(at, name.end(), isInWord));
      if (has.insert(word).second) words.push_back(word);
      at += word.size();
    }
  }

  // Empty if it is no template.
  std::string_view base;
  // Of its arguments and parameters, in their order and without repeats.
  std::vector<std::string_view> words;
  std::set<std::string_view> has;
};

using Frequencies = std::unordered_map<std::string_view, size_t>;

// Each turn takes the word that the fewest rivals share, then the rarest of all, then the longest.
std::set<std::string_view> tellingWords(const TemplateName& own,
                                        std::vector<const TemplateName*> rivals,
                                        const Frequencies& frequencies) {
  std::set<std::string_view> chosen;
  while (chosen.empty() || (!rivals.empty() && chosen.size() < kMostWords)) {
    const auto sharers = [&](std::string_view word) -> size_t {
      return std::ranges::count_if(
          rivals, [&](const TemplateName* each) { return each->has.contains(word); });
    };
    const std::string_view best = std::ranges::min(own.words, {}, [&](std::string_view word) {
      return std::tuple(sharers(word), frequencies.at(word), SIZE_MAX - word.size());
    });
    if (!chosen.empty() && sharers(best) == rivals.size()) break;
    chosen.insert(best);
    std::erase_if(rivals, [&](const TemplateName* each) { return !each->has.contains(best); });
  }
  return chosen;
}

}  // namespace

std::vector<std::string> briefKernelNames(std::span<const std::string_view> names, size_t count,
                                          size_t size) {
  const std::vector<TemplateName> all(names.begin(), names.end());
  Frequencies frequencies;
  for (const TemplateName& name : all) {
    for (const std::string_view word : name.words) ++frequencies[word];
  }
  std::vector<std::string> brief;
  for (size_t at = 0; at < count; ++at) {
    const TemplateName& own = all[at];
    std::string text = printable(names[at]);
    if (text.size() > size && !own.base.empty() && !own.words.empty()) {
      std::vector<const TemplateName*> rivals;
      for (const TemplateName& other : all) {
        if (&other != &own && other.base == own.base) rivals.push_back(&other);
      }
      const std::set<std::string_view> chosen = tellingWords(own, std::move(rivals), frequencies);
      text = std::string(own.base) + "<\u2026";
      for (const std::string_view word : own.words) {
        if (chosen.contains(word)) text.append(word).append("\u2026");
      }
      text += '>';
    }
    brief.push_back(shortened(std::move(text), size));
  }
  return brief;
}

}  // namespace tracecup::analysis
