#include <cmath>
#include <numeric>

#include "analysis/explain/advice.h"
#include "analysis/explain/output.h"
#include "analysis/json.h"

namespace tracecup::analysis {
namespace {

void writeNumber(StatsWriter& json, std::string_view key, std::optional<double> number) {
  writeJsonText(json, key);
  number ? json.Int64(std::llround(*number)) : json.Null();
}

void writeFraction(StatsWriter& json, std::string_view key, double number) {
  writeJsonText(json, key);
  json.Double(std::round(number * 100) / 100);
}

// The step is the sum of the rounded parts, so that they add up exactly.
void writeStep(StatsWriter& json, uint64_t steps, uint64_t warmUp,
               const std::array<double, kPartCount>& parts) {
  writeNumber(json, "steps", steps);
  writeNumber(json, "warm_up_steps", warmUp);
  writeNumber(json, "step_ns",
              std::transform_reduce(parts.begin(), parts.end(), 0.0, std::plus(),
                                    [](double each) { return std::round(each); }));
  json.Key("parts_ns");
  json.StartObject();
  for (size_t part = 0; part < kPartCount; ++part)
    writeNumber(json, kPartNames.at(part).id, parts.at(part));
  json.EndObject();
}

void writeGpu(StatsWriter& json, const Explanation& all, size_t index) {
  const GpuSummary& gpu = all.gpus[index];
  const trace::Process& process = gpu.process;
  writeMember(json, "label", all.labelOf(index));
  writeNumber(json, "rank",
              process.rank ? std::optional<double>(process.rank->index) : std::nullopt);
  writeMember(json, "host", process.host);
  writeNumber(json, "pid", process.pid);
  writeNumber(json, "device", gpu.device);
  std::array<double, kPartCount> parts{};
  std::ranges::transform(gpu.parts, parts.begin(), &Figure::mean);
  writeStep(json, gpu.steps, gpu.warmUpSteps, parts);
  writeNumber(json, "communication_ns", gpu.communication);
  writeNumber(json, "waiting_for_ranks_ns", all.ranks[index].waiting);
  writeNumber(json, "clock_offset_ns", all.ranks[index].clockOffset);
  json.Key("whole_ns");
  json.StartObject();
  for (size_t part = 0; part < kPartCount; ++part)
    writeNumber(json, kPartNames.at(part).id, gpu.wholeParts.at(part));
  writeNumber(json, "all_communication", gpu.wholeCommunication);
  json.EndObject();
}

void writeFigures(StatsWriter& json, std::string_view key, const std::vector<Figure>& figures) {
  writeObjects(json, key, figures, [&](const Figure& each) {
    writeMember(json, "name", each.name);
    writeMember(json, "part", kPartNames.at(static_cast<size_t>(each.part)).id);
    writeFraction(json, "count", each.count);
    writeNumber(json, "time_ns", each.mean);
  });
}

// Slices and stacks are lists of numbers, as there are many.
void writeDetail(StatsWriter& json, const GpuSummary& gpu) {
  const Detail& detail = gpu.detail;
  writeFigures(json, "kernels", gpu.kernels);
  writeFigures(json, "sites", gpu.sites);
  writeList(json, "texts", detail.texts,
            [&](const std::string& each) { writeJsonText(json, each); });
  writeNumber(json, "typical_step_ns", detail.duration);
  json.Key("is_cut");
  json.Bool(detail.isCut);
  writeList(json, "slices", detail.slices, [&](const Detail::Slice& each) {
    json.StartArray();
    writeJsonText(json, each.lane);
    for (const uint64_t number : {uint64_t{each.name}, uint64_t{each.site},
                                  static_cast<uint64_t>(each.part), each.start, each.duration})
      json.Uint64(number);
    json.EndArray();
  });
  writeObjects(json, "stacks", detail.stacks, [&](const Detail::Stack& each) {
    writeList(json, "frames", each.frames, [&](uint32_t frame) { json.Uint(frame); });
    writeNumber(json, "time_ns", each.time);
  });
}

}  // namespace

std::string explanationAsJson(const Explanation& all, bool isForReport) {
  return jsonObject([&](StatsWriter& json) {
    if (isForReport) json.SetIndent(' ', 0);
    if (isForReport) json.SetFormatOptions(rapidjson::kFormatSingleLineArray);
    writeStep(json, all.steps, all.warmUpSteps, all.parts);
    writeNumber(json, "waiting_for_ranks_ns", all.waiting);
    writeObjects(json, "findings", all.findings, [&](const Finding& each) {
      writeMember(json, "id", adviceFor(each.problem).id);
      writeMember(json, "title", each.title);
      writeNumber(json, "saving_ns", each.saving);
      writeFraction(json, "saving_percent", 100 * each.saving / all.step);
      writeMember(json, "site", each.site);
      writeMember(json, "evidence", each.evidence);
      writeMember(json, "remedy", adviceFor(each.problem).remedy);
    });
    writeObjects(json, "gpus", all.gpus, [&](const GpuSummary& gpu) {
      writeGpu(json, all, &gpu - all.gpus.data());
      if (isForReport && !gpu.detail.slices.empty()) writeDetail(json, gpu);
    });
    if (isForReport)
      writeList(json, "part_titles", kPartNames,
                [&](const PartName& each) { writeJsonText(json, each.title); });
    writeDiagnostics(json, all.diagnostics);
  });
}

std::string comparisonAsJson(const Comparison& comparison) {
  return jsonObject([&](StatsWriter& json) {
    writeNumber(json, "before_ns", comparison.step.before);
    writeNumber(json, "after_ns", comparison.step.after);
    writeNumber(json, "before_steps", comparison.steps[0]);
    writeNumber(json, "after_steps", comparison.steps[1]);
    json.Key("step_changed");
    json.Bool(comparison.hasStepChanged);
    const auto writeChange = [&](const Change& each) {
      writeMember(json, "name", each.name);
      writeNumber(json, "before_ns", each.before);
      writeNumber(json, "after_ns", each.after);
      writeFraction(json, "before_count", each.countBefore);
      writeFraction(json, "after_count", each.countAfter);
      writeMember(json, "gpu", each.gpu);
    };
    writeObjects(json, "parts", comparison.parts, writeChange);
    writeObjects(json, "kernels", comparison.kernels, writeChange);
    writeObjects(json, "sites", comparison.sites, writeChange);
    writeDiagnostics(json, comparison.diagnostics);
  });
}

}  // namespace tracecup::analysis
