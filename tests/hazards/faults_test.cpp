// Each driver call that the library makes for itself fails in turn. The program must get the same
// results as without the fault, and a trace that differs must come with a diagnostic.
#include <dlfcn.h>
#include <sys/mman.h>

#include <algorithm>

#include "conformance/describe/describe.h"
#include "driver/driver.h"
#include "hazards.h"
#include "varied_program.h"

namespace {

#define QUOTED(name) #name
#define EXPORTED_NAME(name) QUOTED(name),
const std::vector<std::string> kOwnCalls{TRACECUP_DRIVER_FUNCTIONS(EXPORTED_NAME)};
#undef EXPORTED_NAME
#undef QUOTED

constexpr size_t kShards = 4;

struct Outcome {
  std::string results;
  std::string trace;
  std::vector<int> ownCalls;
};

std::string describeRecords(Inbox& inbox) {
  std::multimap<std::pair<int, uint32_t>, const CUpti_Activity*> ordered;
  for (const auto& buffer : inbox.buffers()) {
    for (const CUpti_Activity* record : buffer)
      ordered.emplace(std::pair(record->kind, conformance::correlationIdOf(*record)), record);
  }
  std::string text;
  for (const auto& [key, record] : ordered)
    text += conformance::describeRecord(*record, {1, UINT64_MAX}) + "\n";
  return text;
}

// The library has to ask whether this one is idle.
void makeContextBeforeTracing() {
  CUcontext context = nullptr;
  EXPECT_OK(cuInit(0));
  simSpare("cuDevicePrimaryCtxRetain");
  EXPECT_OK(cuDevicePrimaryCtxRetain(&context, 1));
  simSpare(nullptr);
}

Outcome traceProgram() {
  Inbox inbox;
  Inbox::enable({CUPTI_ACTIVITY_KIND_DEVICE, CUPTI_ACTIVITY_KIND_CONTEXT,
                 CUPTI_ACTIVITY_KIND_STREAM, CUPTI_ACTIVITY_KIND_SYNCHRONIZATION,
                 CUPTI_ACTIVITY_KIND_MEMORY2, CUPTI_ACTIVITY_KIND_MEMORY_POOL});
  makeContextBeforeTracing();
  Inbox::enable({kKernels, CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMSET});
  Outcome outcome;
  const Listener listener([&](CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
#if TRACECUP_HAS(CUPTI_CB_DOMAIN_STATE)
    if (domain == CUPTI_CB_DOMAIN_STATE) return;
#endif
    outcome.trace += conformance::describeCallback(domain, id, data) + "\n";
  });
  EXPECT_OK(cuptiEnableAllDomains(1, listener.handle));
  outcome.results = runVariedProgram();
  EXPECT_OK(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
  // Describing a record asks the driver too.
  for (const std::string& name : kOwnCalls) {
    outcome.ownCalls.push_back(static_cast<int>(simCallCount(name.c_str())));
    simFail(name.c_str(), CUDA_SUCCESS, 0);
  }
  outcome.trace += describeRecords(inbox);
  return outcome;
}

// Without those that a busy machine can cause.
uint64_t diagnosticsOfLoss() {
  return diagnosticCount("") - diagnosticCount("are estimates, because") -
         diagnosticCount("too busy");
}

std::string firstDifference(const std::string& actual, const std::string& expected) {
  const size_t at =
      std::mismatch(actual.begin(), actual.end(), expected.begin(), expected.end()).first -
      actual.begin();
  const size_t line = actual.rfind('\n', at) + 1;
  return actual.substr(line, 200) + "\ninstead of\n" + expected.substr(line, 200);
}

// A run without faults. Each run needs a new process, so it is kept in shared memory.
struct Baseline {
  void take() {
    const Outcome outcome = traceProgram();
    ASSERT_LT(outcome.results.copy(results.data(), results.size()), results.size());
    ASSERT_LT(outcome.trace.copy(trace.data(), trace.size()), trace.size());
    diagnostics = diagnosticsOfLoss();
    for (size_t i = 0; i < kOwnCalls.size(); ++i) calls.at(i) = outcome.ownCalls[i];
  }

  void compare() const {
    const Outcome outcome = traceProgram();
    EXPECT_EQ(outcome.results, results.data());
    EXPECT_TRUE(outcome.trace == trace.data() || diagnosticsOfLoss() > diagnostics)
        << "no diagnostic explains\n"
        << firstDifference(outcome.trace, trace.data());
  }

  std::array<char, 1 << 14> results;
  std::array<char, 1 << 18> trace;
  uint64_t diagnostics;
  std::array<int, 256> calls;
};

// Without our kernels, a graph's nodes are timed with events.
enum class Marks { kStamps, kEvents };

const Baseline& baselineWith(Marks marks) {
  if (marks == Marks::kEvents) simFail("cuModuleLoadData", CUDA_ERROR_NO_BINARY_FOR_GPU, INT32_MAX);
  auto* baseline = static_cast<Baseline*>(
      mmap(nullptr, sizeof(Baseline), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  EXPECT_EQ(inChild([&] { baseline->take(); }), 0);
  return *baseline;
}

// Some of the function's calls fail, each in a run of its own, and then all of them in one run.
void failInTurn(size_t function, const Baseline& baseline) {
  const std::string& name = kOwnCalls[function];
  const auto expectSurvived = [&](int skipped, int times) {
    const int status = inChild([&] {
      simFailLater(name.c_str(), skipped, CUDA_ERROR_OUT_OF_MEMORY, times);
      baseline.compare();
    });
    EXPECT_EQ(status, 0) << name << " fails " << times << " times after " << skipped;
  };
  const char* wanted = secure_getenv("FAULTS_PER_FUNCTION");
  const int calls = baseline.calls.at(function);
  const int faults = std::min(calls, wanted != nullptr ? std::stoi(wanted) : 4);
  for (int fault = 1; fault <= faults; ++fault) expectSurvived(fault * calls / faults - 1, 1);
  // A driver that never relaxes a thread's capture mode leaves no way to spare a capture.
  if (calls != 0 && name != "cuThreadExchangeStreamCaptureMode") expectSurvived(0, INT32_MAX);
}

bool servesEventMarks(const std::string& function) {
  return function.find("Event") != std::string::npos || function == "cuGraphAddEmptyNode";
}

using Faults = testing::TestWithParam<size_t>;

TEST_P(Faults, LeaveTheProgramAloneAndExplainWhatIsLost) {
  const Baseline& baseline = baselineWith(Marks::kStamps);
  for (size_t i = GetParam(); i < kOwnCalls.size(); i += kShards) failInTurn(i, baseline);
}

INSTANTIATE_TEST_SUITE_P(Simulated, Faults, testing::Range(size_t{0}, kShards));

TEST(Simulated, FaultsOfEventsInGraphsLeaveTheProgramAlone) {
  const Baseline& baseline = baselineWith(Marks::kEvents);
  for (size_t i = 0; i < kOwnCalls.size(); ++i) {
    if (servesEventMarks(kOwnCalls[i])) failInTurn(i, baseline);
  }
}

TEST(Simulated, TheProgramThatFaultsAreTriedOnReachesEveryOwnCall) {
  const Baseline& usual = baselineWith(Marks::kStamps);
  const Baseline& withEvents = baselineWith(Marks::kEvents);
  simFail("cuModuleLoadData", CUDA_SUCCESS, 0);
  const std::string untraced = runVariedProgram();
  EXPECT_EQ(untraced.find("failed"), std::string::npos) << untraced;
  EXPECT_EQ(usual.results.data(), untraced);
  EXPECT_EQ(withEvents.results.data(), untraced);
  for (size_t i = 0; i < kOwnCalls.size(); ++i) {
    const std::string& name = kOwnCalls[i];
    // The simulated driver lacks a few, which therefore fail in every test.
    if (dlsym(RTLD_DEFAULT, name.c_str()) == nullptr) continue;
    // These follow another failure.
    if (name == "cuGetErrorName" || name == "cuCtxSetCurrent") continue;
    // It has no clusters, green contexts, batch nodes or ENVIRONMENT records.
    if (name.starts_with("cuOccupancy") || name.find("GreenCtx") != std::string::npos ||
        name == "cuStreamGetCtx_v2" || name == "cuGraphNodeGetParams" ||
        name == "cuDeviceGetPCIBusId")
      continue;
    // An old build puts no stamps in a graph that cannot be cloned.
    if (!TRACECUP_HAS(CUgraphEdgeData) &&
        (name == "cuGraphCreate" || name == "cuGraphDestroyNode" ||
         name == "cuGraphKernelNodeSetAttribute"))
      continue;
    // These are made within the program's call of the same name, which is spared.
    if (name == "cuGraphLaunch" || name == "cuGraphExecDestroy" || name == "cuGraphGetEdges_v2" ||
        name == "cuGraphDebugDotPrint")
      continue;
    EXPECT_NE((servesEventMarks(name) ? withEvents : usual).calls.at(i), 0)
        << "varied_program.cpp must make the library call " << name;
  }
}

}  // namespace
