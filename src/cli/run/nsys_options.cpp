#include "cli/run/nsys_options.h"

#include <getopt.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <system_error>
#include <utility>

#include "base/text/format.h"
#include "cli/program/command.h"

namespace tracecup::cli {
namespace {

using Words = std::vector<std::string>;

enum class Use : uint8_t { kActedOn, kRepeatable, kIgnored };

struct NsysOption {
  const char* name;
  char letter = 0;
  Use use = Use::kIgnored;
  // Of an ignored one: the value that asks for nothing more than tracecup does.
  const char* harmless = nullptr;
  // Its value if it is given none. Null if it needs one.
  const char* implied = nullptr;
};

constexpr NsysOption actedOn(const char* name, char letter = 0, const char* implied = nullptr) {
  return {name, letter, Use::kActedOn, nullptr, implied};
}
constexpr NsysOption unless(const char* harmless, const char* name, char letter = 0) {
  return {name, letter, Use::kIgnored, harmless};
}

// Those of Nsight Systems 2025.3, and some that older scripts have.
constexpr auto kNsysOptions = std::to_array<NsysOption>({
    actedOn("capture-range", 'c'),
    actedOn("capture-range-end"),
    actedOn("command-file"),
    actedOn("cuda-memory-usage"),
    actedOn("cuda-trace-all-apis"),
    actedOn("cudabacktrace"),
    actedOn("delay", 'y'),
    actedOn("duration", 'd'),
    {"env-var", 'e', Use::kRepeatable},
    {"export", 0, Use::kRepeatable},
    actedOn("force-overwrite", 'f', "true"),
    actedOn("force", 0, "true"),
    actedOn("help", 'h', ""),
    actedOn("kill"),
    actedOn("nvtx-capture", 'p'),
    actedOn("nvtx-domain-exclude"),
    actedOn("nvtx-domain-include"),
    actedOn("osrt-threshold"),
    actedOn("output", 'o'),
    actedOn("python-backtrace", 0, "cuda"),
    actedOn("python-sampling"),
    actedOn("python-sampling-frequency"),
    actedOn("pytorch"),
    actedOn("sample", 's'),
    actedOn("stats"),
    actedOn("stop-on-range-end"),
    actedOn("trace", 't'),
    actedOn("wait"),

    unless("none", "backtrace", 'b'),
    unless("none", "cpuctxsw"),
    unless("false", "cuda-event-trace"),
    unless("node", "cuda-graph-trace"),
    unless("false", "cuda-um-cpu-page-faults"),
    unless("false", "cuda-um-gpu-page-faults"),
    unless("none", "dask"),
    unless("none", "event-sample"),
    unless("true", "flush-on-cudaprofilerstop"),
    unless("false", "ftrace-keep-user-config"),
    unless("none", "gpu-metrics-device"),
    unless("none", "gpu-metrics-devices"),
    unless("none", "gpu-video-device"),
    unless("false", "gpuctxsw"),
    unless("true", "inherit-environment", 'n'),
    unless("false", "nic-metrics"),
    unless("false", "opengl-gpu-workload"),
    unless("false", "osrt-file-access"),
    unless("true", "resolve-symbols"),
    unless("true", "show-output", 'w'),
    unless("false", "start-later", 'Y'),
    unless("true", "stop-on-exit", 'x'),
    unless("none", "syscall"),
    unless("true", "trace-fork-before-exec"),
    unless("none", "vulkan-gpu-workload"),
    {"storage-metrics", 0, Use::kIgnored, "false", "true"},

    {"cpu-cluster-events"},
    {"cpu-core-events"},
    {"cpu-core-metrics"},
    {"cpu-socket-events"},
    {"cpu-socket-metrics"},
    {"cuda-flush-interval"},
    {"debug-symbols"},
    {"duration-frames"},
    {"enable"},
    {"event-sampling-frequency"},
    {"event-sampling-interval"},
    {"ftrace"},
    {"gpu-metrics-frequency"},
    {"gpu-metrics-set"},
    {"hotkey-capture"},
    {"ib-net-info-devices"},
    {"ib-net-info-files"},
    {"ib-net-info-output"},
    {"ib-switch-congestion-device"},
    {"ib-switch-congestion-nic-device"},
    {"ib-switch-congestion-percent"},
    {"ib-switch-congestion-threshold-high"},
    {"ib-switch-metrics-device"},
    {"ib-switch-metrics-nic-device"},
    {"mpi-impl"},
    {"os-events"},
    {"osrt-backtrace-depth"},
    {"osrt-backtrace-stack-size"},
    {"osrt-backtrace-threshold"},
    {"python-functions-trace"},
    {"run-as"},
    {"samples-per-backtrace"},
    {"sampling-frequency"},
    {"sampling-period"},
    {"session-new"},
    {"start-frame-index"},
});

// Above any letter.
constexpr int kFirstCode = 256;

// The tables that getopt_long takes.
struct Syntax {
  Syntax() {
    for (const NsysOption& each : kNsysOptions) {
      const int argument = each.implied != nullptr ? optional_argument : required_argument;
      names.push_back({each.name, argument, nullptr, kFirstCode + static_cast<int>(names.size())});
      if (each.letter != 0)
        letters += each.letter + std::string(each.implied != nullptr ? "::" : ":");
    }
    names.emplace_back();
  }

  static const NsysOption& optionOf(int code) {
    if (code >= kFirstCode) return kNsysOptions.at(code - kFirstCode);
    return *std::ranges::find(kNsysOptions, code, &NsysOption::letter);
  }

  std::string letters = "+:";
  std::vector<option> names;
};

struct Given {
  const NsysOption* option;
  std::string value;
};

bool isBoolean(std::string_view word) { return word == "true" || word == "false"; }

// For an option whose value may be left out, so that the next word may be the program.
bool isValueOf(const NsysOption& option, std::string_view word) {
  return option.implied == std::string_view("true") ? isBoolean(word)
                                                    : word == option.implied || word == "none";
}

// As the o in -fo, which getopt takes for the value of -f.
bool isMoreLetters(const char* value) {
  return value != nullptr && std::isalpha(static_cast<uint8_t>(*value)) != 0 && !isBoolean(value);
}

// Returns the words after the options.
Words scan(const Words& words, std::vector<Given>& given) {
  Words all{"tracecup"};
  all.insert(all.end(), words.begin(), words.end());
  std::vector<char*> arguments = argumentVector(all);
  const auto count = static_cast<int>(all.size());
  const Syntax syntax;
  std::string unknown;
  optind = 0;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): one thread.
  for (int at = 1, code = 0; (code = getopt_long(count, arguments.data(), syntax.letters.c_str(),
                                                 syntax.names.data(), nullptr)) != -1;
       at = optind) {
    const std::string next = optind < count ? all[optind] : "-";
    if (code == ':') throw std::runtime_error(all[at] + " needs a value; see --help");
    if (code == '?') {
      if (!unknown.ends_with(all[at])) unknown += ", " + all[at];
      // It may be that option's value, with more options behind it.
      if (optind > at && !next.starts_with('-') && programNamed(next).empty()) ++optind;
      continue;
    }
    const NsysOption& option = Syntax::optionOf(code);
    if (code == 'f' && isMoreLetters(optarg)) {
      all[--optind].erase(1, 1);
      arguments = argumentVector(all);
      given.push_back({&option, "true"});
      continue;
    }
    const char* value = optarg != nullptr ? optarg : option.implied;
    const bool takesNext = optarg == nullptr && isValueOf(option, next);
    given.push_back({&option, takesNext ? all[optind++] : value});
  }
  if (!unknown.empty())
    throw std::runtime_error(
        formatted("unexpected {}; each is unknown or ambiguous, see --help", unknown.substr(2)));
  return {all.begin() + optind, all.end()};
}

std::string textInFile(const std::string& path) {
  std::ifstream file(path);
  std::string text;
  if (file) std::getline(file, text, '\0');
  if (!file.is_open() || file.bad())
    throw std::system_error(errno, std::generic_category(), "cannot read " + path);
  if (!file.eof()) throw std::runtime_error(path + " is not text in UTF-8; save it as that");
  return text;
}

// With a shell's quotes, comments and continued lines, and nothing else of a shell.
Words wordsInFile(const std::string& path) {
  const std::string text = textInFile(path);
  const auto isSpace = [&](size_t at) { return std::isspace(static_cast<uint8_t>(text[at])) != 0; };
  Words words;
  bool isInWord = false;
  for (size_t at = text.starts_with("\uFEFF") ? 3 : 0; at < text.size(); ++at) {
    if (!isInWord && text[at] == '#') {
      at = std::min(text.find('\n', at), text.size());
      continue;
    }
    if (isSpace(at) || (text[at] == '\\' && isSpace(at + 1))) {
      isInWord = false;
      continue;
    }
    if (!std::exchange(isInWord, true)) words.emplace_back();
    if (text[at] != '"' && text[at] != '\'') {
      words.back() += text[at];
      continue;
    }
    const size_t end = text.find(text[at], at + 1);
    if (end == std::string::npos) throw std::runtime_error("a quote is not closed in " + path);
    words.back() += text.substr(at + 1, end - at - 1);
    at = end;
  }
  return words;
}

std::string_view nameOf(const Given& given) {
  const std::string_view name = given.option->name;
  return name == "force" ? "force-overwrite" : name;
}

}  // namespace

NsysCommandLine NsysCommandLine::of(std::span<char* const> words) {
  std::vector<Given> typed;
  NsysCommandLine line{.command = scan({words.begin(), words.end()}, typed)};
  std::vector<Given> all;
  for (const Given& each : typed) {
    if (nameOf(each) != "command-file") continue;
    if (const Words rest = scan(wordsInFile(each.value), all); !rest.empty())
      throw std::runtime_error(
          formatted("unexpected {} in {}, which takes only options", rest[0], each.value));
  }
  if (std::ranges::count(all, "command-file", nameOf) != 0)
    throw std::runtime_error("a command file cannot name another");
  all.insert(all.end(), typed.begin(), typed.end());

  for (auto each = all.begin(); each != all.end(); ++each) {
    const NsysOption& option = *each->option;
    const auto isSame = [&](const Given& later) { return nameOf(later) == nameOf(*each); };
    if (nameOf(*each) == "command-file" ||
        (option.use != Use::kRepeatable && std::any_of(each + 1, all.end(), isSame)))
      continue;
    const std::string word = formatted("--{}={}", nameOf(*each), each->value);
    if (option.use != Use::kIgnored) {
      if (!each->value.empty() || option.implied != nullptr) line.options.push_back(word);
    } else if (option.harmless == nullptr || each->value != option.harmless) {
      line.ignored.push_back(word);
    }
  }
  return line;
}

}  // namespace tracecup::cli
