// Runs the programs that tests/gpu/scripted.py describes on its input, untraced and traced in
// turns. A line is an operation, as its kind and NAME=NUMBER fields, or `run` with fields of its
// own. It answers in lines of JSON, with times in microseconds.
#include <unistd.h>

#include <iostream>
#include <map>
#include <sstream>

#include "bench/native/harness.h"
#include "programs/differential/text.h"
#include "programs/differential/truth.h"

namespace tracecup::differential {
namespace {

constexpr double kUs = 1000;
constexpr unsigned kSecondsForARun = 15;

using Fields = std::map<std::string, uint64_t>;

Fields readFields(std::istream& words) {
  Fields fields;
  for (std::string name; std::getline(words >> std::ws, name, '=');) words >> fields[name];
  return fields;
}

Kind kindNamed(const std::string& name) {
  for (int kind = 0; kind <= static_cast<int>(Kind::kMemset); ++kind)
    if (name == nameOf(static_cast<Kind>(kind))) return static_cast<Kind>(kind);
  throw std::runtime_error("no operation is named " + name);
}

void append(Program& program, Kind kind, const Fields& fields) {
  const auto narrow = [&](const char* name) { return static_cast<uint32_t>(fields.at(name)); };
  Operation operation{.kind = kind,
                      .stream = fields.at("stream"),
                      .due = fields.at("due") * 1000,
                      .blocks = narrow("blocks"),
                      .threads = narrow("threads"),
                      .sharedBytes = narrow("shared"),
                      .clusterSize = narrow("blocks"),
                      .nanoseconds = fields.at("us") * 1000,
                      .triggers = kind == Kind::kDependent,
                      .quorum = narrow("quorum"),
                      .bytes = fields.at("size"),
                      .isPageable = fields.at("pageable") != 0};
  std::vector<Operation>& all = program.operations;
  if (all.size() == kMostOperations || operation.stream >= kMostStreams ||
      operation.bytes > kLargestTransfer)
    throw std::runtime_error("the program is too large");
  for (size_t i = 0; i < all.size(); ++i)
    if (all[i].stream == operation.stream) operation.previous = i;
  all.push_back(operation);
}

void addItem(std::string& list, const std::string& item) {
  list += (list.empty() ? "" : ", ") + item;
}

std::string asJson(const Program& program, const Run& run) {
  std::string operations;
  for (const Finding& finding : examine(program, run)) {
    const Observed& seen = finding.seen;
    addItem(
        operations,
        text(R"({"start": %.2f, "end": %.2f, "shown": %.2f, "error": %.2f, "bound": %.2f, )"
             R"("doubt": %d, "delay": %.2f})",
             seen.own.start / kUs, seen.own.end / kUs, seen.shown.length() / kUs,
             finding.error() / kUs, finding.bound() / kUs, seen.bound.doubt, finding.delay / kUs));
  }
  return text(R"({"timed_out": %d, "finish": %.2f, "mismatch": "%s", "operations": [)",
              run.timedOut ? 1 : 0, (run.finish - run.release) / kUs, run.mismatch.c_str()) +
         operations + "]}";
}

std::string diagnosticsAsJson(const std::string& library) {
  const auto get = reinterpret_cast<decltype(&tracecupGetDiagnostic)>(
      bench::findFunction(library, "tracecupGetDiagnostic"));
  std::string list;
  TracecupDiagnostic diagnostic{};
  for (size_t i = 0; get(i, &diagnostic) == CUPTI_SUCCESS; ++i) {
    std::string message = diagnostic.message;
    std::erase_if(message, [](char c) { return c == '"' || c == '\\' || c == '\n'; });
    addItem(list, '"' + message + '"');
  }
  return list;
}

void takeTurns(Runner& runner, const Program& program, size_t turns, const std::string& library) {
  std::string untraced;
  std::string traced;
  alarm(kSecondsForARun);
  for (size_t i = 0; i < turns; ++i) {
    addItem(untraced, asJson(program, runner.run(program, false)));
    bench::startRecords(bench::Records::kKeep);
    addItem(traced, asJson(program, runner.run(program, true)));
    bench::stopRecords();
  }
  alarm(0);
  std::printf("{\"untraced\": [%s], \"traced\": [%s], \"diagnostics\": [%s]}\n", untraced.c_str(),
              traced.c_str(), bench::isTracecup() ? diagnosticsAsJson(library).c_str() : "");
}

void serve(const std::string& library) {
  alarm(kSecondsForARun);
  bench::loadLibrary(library);
  Runner runner;
  const Device& device = runner.device();
  std::printf(R"({"sms": %u, "threads": %u, "shared": %u, "heavy_blocks": %u, "is_hopper": %d})"
              "\n",
              device.sms, device.threadsPerSm, device.sharedBytesPerBlock, device.heavyBlocksPerSm,
              device.hasHopperLaunches ? 1 : 0);
  alarm(0);
  Program program{.pace = Pace::kPaced, .urgent = std::vector<bool>(kMostStreams)};
  for (std::string line; std::getline(std::cin, line);) {
    std::istringstream words(line);
    std::string verb;
    words >> verb;
    const Fields fields = readFields(words);
    if (verb != "run") {
      append(program, kindNamed(verb), fields);
      continue;
    }
    program.pace = program.operations.at(0).kind == Kind::kGate ? Pace::kQueued : Pace::kPaced;
    takeTurns(runner, program, fields.at("turns"), library);
    program.operations.clear();
  }
}

}  // namespace
}  // namespace tracecup::differential

int main(int argc, char** argv) try {
  if (argc != 2) throw std::runtime_error("usage: scripted LIBCUPTI");
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  tracecup::differential::serve(argv[1]);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
