#include "programs/differential/graph_runner.h"

#include <algorithm>
#include <set>

#include "bench/native/harness.h"
#include "programs/differential/clock_sample.h"
#include "programs/differential/graph_plan.h"
#include "programs/differential/text.h"
#include "programs/graphs/profile.h"

namespace tracecup::differential {
namespace {

using bench::check;
using graphs::Record;

// The records of the gate, the clock samples and the board have no node.
bool isOf(const Record& record, const Operation& operation) {
  return record.nodeId != 0 && record.kind == recordKindOf(operation.kind) &&
         record.bytes == sizeOf(operation);
}

std::string faultOf(const std::vector<Record>& own, const Operation& operation) {
  if (own.size() != (operation.isDisabled ? 0U : 1U))
    return text("%shas %zu records", operation.isDisabled ? "is disabled and " : "", own.size());
  if (own.empty()) return "";
  if (own[0].start == 0 || own[0].end < own[0].start) return "has no valid times";
  if (isKernel(operation.kind) && own[0].blocks != operation.blocks)
    return text("has a record of %u blocks", own[0].blocks);
  return "";
}

// The last record before the graph's. Calls are numbered in order, however records come.
const Record* gateAmong(const std::vector<Record>& records) {
  const auto node = std::ranges::find_if(records, [](const Record& r) { return r.nodeId != 0; });
  const Record* gate = nullptr;
  for (const Record& record : records) {
    if (node != records.end() && record.correlationId < node->correlationId &&
        (gate == nullptr || record.correlationId > gate->correlationId))
      gate = &record;
  }
  return gate;
}

}  // namespace

void GraphRunner::startRecords() { graphs::startProfile(); }

void GraphRunner::stopRecords() {
  graphs::stopProfile();
  graphs::takeRecords();
  graphs_.clear();
}

void GraphRunner::submit(const Program& program, size_t index) {
  const size_t first = nodesOf(program).begin;
  if (index < first) {
    launch(program.operations[index], index, streamOf(program, 0));
  } else if (index == first) {
    check(cudaGraphLaunch(graphs_.at(program.seed)->executable(), streamOf(program, 0)));
  }
}

void GraphRunner::addRecords(const Program& program, uint64_t origin, Run& run) {
  const std::vector<Record> records = graphs::takeRecords();
  const auto show = [&](size_t index, const Record& record) {
    run.operations[index].shown = {since(origin, record.start), since(origin, record.end)};
    run.operations[index].bound = record.bound;
  };
  const Range nodes = nodesOf(program);
  std::set<uint64_t> ids;
  for (size_t i = nodes.begin; i < nodes.end; ++i) {
    const Operation& operation = program.operations[i];
    std::vector<Record> own = records;
    std::erase_if(own, [&](const Record& record) { return !isOf(record, operation); });
    const std::string fault = faultOf(own, operation);
    if (!fault.empty() && run.mismatch.empty())
      run.mismatch = text("#%zu %s %s", i, describe(operation).c_str(), fault.c_str());
    for (const Record& record : own) {
      ids.insert(record.nodeId);
      show(i, record);
    }
  }
  if (const Record* gate = gateAmong(records); gate != nullptr && nodes.begin != 0) show(0, *gate);
  const size_t expected = ids.size() + nodes.begin + 2 * kRecordsAround;
  if (run.mismatch.empty() && records.size() != expected)
    run.mismatch = text("%zu records, with %zu node ids", records.size(), ids.size());
  for (const std::string& diagnostic : graphs::takeDiagnostics())
    if (!run.mismatch.empty()) run.mismatch += "; " + diagnostic;
}

// A first launch uploads the graph, and may build an instrumented copy, which is no part of the
// schedule. Its kernels meet and time out as those of any run do.
void GraphRunner::rehearse(const Program& program) {
  cudaStream_t stream = streamOf(program, 0);
  clearBoard(stream);
  check(cudaGraphLaunch(graphs_.at(program.seed)->executable(), stream));
  check(cudaDeviceSynchronize());
}

Run GraphRunner::attempt(const Program& program, bool isTraced) {
  std::unique_ptr<GraphBuilder>& graph = graphs_[program.seed];
  if (graph == nullptr) graph = std::make_unique<GraphBuilder>(*this, program);
  if (!graph->isEdited()) {
    // So that there is something traced for the edits to outdate.
    if (isTraced) rehearse(program);
    graph->edit();
  }
  rehearse(program);
  if (isTraced) graphs::takeRecords();
  Run run = Runner::run(program, isTraced);
  // One call submitted them all, and its length is to be counted once.
  const Range nodes = nodesOf(program);
  for (size_t i = nodes.begin + 1; i < nodes.end; ++i) {
    const Interval call = run.operations[nodes.begin].call;
    run.operations[i].call = {call.start, call.start};
  }

  const GraphPlan::Traced traced = program.graph->traced;
  if (isTraced || traced != GraphPlan::Traced::kNothing) graph.reset();
  if (!isTraced && traced == GraphPlan::Traced::kEdits)
    graph = std::make_unique<GraphBuilder>(*this, program);
  return run;
}

Run GraphRunner::run(const Program& program, bool isTraced) try {
  return attempt(program, isTraced);
} catch (const std::runtime_error& error) {
  openGate();
  cudaGetLastError();
  check(cudaDeviceSynchronize());
  graphs_.erase(program.seed);
  return {.mismatch = (isTraced ? "traced: " : "untraced: ") + std::string(error.what()),
          .operations = std::vector<Observed>(program.operations.size())};
}

}  // namespace tracecup::differential
