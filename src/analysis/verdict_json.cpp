#include "analysis/verdict_json.h"

#include "trace/fields.h"

namespace tracecup::analysis {
namespace {

void writeNumber(StatsWriter& json, std::string_view key, uint64_t number) {
  writeJsonText(json, key);
  json.Uint64(number);
}

template <typename Items, typename Write>
void writeArray(StatsWriter& json, const char* key, const Items& items, Write write) {
  json.Key(key);
  json.StartArray();
  for (const auto& item : items) write(json, item);
  json.EndArray();
}

void writeWork(StatsWriter& json, const UnfinishedWork& work) {
  using enum trace::Number;
  json.StartObject();
  writeMember(json, "name", work.name);
  writeMember(json, "state", trace::wordFor(work.state));
  for (const trace::Number key :
       {kDevice, kStream, kCorrelation, kGraph, kGraphNode, kElapsed, kNodeElapsed, kBehind}) {
    if (work.numbers.has(key)) writeNumber(json, trace::wordFor(key), work.numbers[key]);
  }
  if (!work.error.empty()) writeMember(json, "error", work.error);
  writeArray(json, "ranges", work.ranges, writeJsonText<StatsWriter>);
  writeArray(json, "queued", work.queued, writeJsonText<StatsWriter>);
  json.EndObject();
}

void writeProcess(StatsWriter& json, const LastState& state) {
  json.StartObject();
  writeMember(json, "name", state.process.name);
  writeMember(json, "host", state.process.host);
  writeNumber(json, "pid", state.process.pid);
  if (state.process.rank) writeNumber(json, "rank", state.process.rank->index);
  writeMember(json, "ending", trace::wordFor(state.ending.value_or(trace::Ending::kUnknown)));
  if (state.signal != 0) writeNumber(json, "signal", state.signal);
  writeNumber(json, "operations", state.operations);
  writeNumber(json, "collectives", state.collectives);
  writeArray(json, "work", state.work, writeWork);
  json.EndObject();
}

}  // namespace

void writeVerdict(StatsWriter& json, const Verdict& verdict) {
  json.Key("verdict");
  json.StartObject();
  if (!verdict.error.empty()) writeMember(json, "error", verdict.error);
  if (verdict.ranks) {
    writeArray(json, "ranks_behind", verdict.ranks->behind,
               [](StatsWriter& array, uint32_t rank) { array.Uint(rank); });
  }
  writeArray(json, "processes", verdict.processes, writeProcess);
  json.EndObject();
}

}  // namespace tracecup::analysis
