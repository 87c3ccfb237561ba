#include <algorithm>
#include <cmath>
#include <map>

#include "programs/differential/report.h"
#include "programs/differential/text.h"

namespace tracecup::differential {
namespace {

using Figures = std::map<std::string, double>;

bool hasNesting(const GraphPlan& plan) {
  return std::ranges::adjacent_find(plan.children, [](const Range& a, const Range& b) {
           return a.has(b.begin);
         }) != plan.children.end();
}

void countFeatures(const Program& program, Figures& figures) {
  using Plan = GraphPlan;
  const Plan& plan = *program.graph;
  const auto count = [&](const std::string& name, bool holds) { figures[name] += holds ? 1 : 0; };
  const auto has = [&](auto test) { return std::ranges::any_of(program.operations, test); };
  const std::string when = plan.traced == Plan::Traced::kNothing ? " before" : " while tracing";
  count("children", !plan.children.empty());
  count("nested children", hasNesting(plan));
  count("memory nodes", plan.frame == Plan::Frame::kMemory);
  count("if bodies", plan.frame == Plan::Frame::kIfBody);
  count("joins", has([](const Operation& each) { return each.previous && each.awaited; }));
  count("clusters", has([](const Operation& each) { return each.kind == Kind::kCluster; }));
  count("instantiated while tracing", plan.traced == Plan::Traced::kInstantiation);
  count("updated" + when, plan.update == Plan::Update::kWhole);
  count("nodes set" + when, plan.update == Plan::Update::kNodes);
  count("children set" + when, plan.update == Plan::Update::kNodes && !plan.children.empty());
  count("disabled" + when, has(&Operation::isDisabled));
}

}  // namespace

void printGraphReport(std::span<const Trial> trials) {
  Figures figures;
  bench::Samples errors;
  double records = 0;
  double marked = 0;
  for (const Trial& trial : trials) {
    if (!trial.findings.empty()) countFeatures(trial.program, figures);
    for (const Finding& finding : trial.findings) {
      if (finding.kind == Kind::kGate) continue;
      ++records;
      marked += finding.isMarked() ? 1 : 0;
      if (isKernel(finding.kind) && !finding.isMarked())
        errors.push_back(std::abs(finding.durationError) / 1000);
    }
  }
  std::ranges::sort(errors);
  figures["percent marked"] = 100 * marked / std::max(records, 1.0);
  for (const size_t rank : {50, 95, 99, 100}) {
    figures[text("unmarked duration error p%zu", rank)] =
        errors.empty() ? 0 : errors[(errors.size() - 1) * rank / 100];
  }
  std::string line;
  for (const auto& [name, value] : figures)
    line += text(R"(%s"%s": %.4g)", line.empty() ? "" : ", ", name.c_str(), value);
  std::printf("graphs: {%s}\n", line.c_str());
}

}  // namespace tracecup::differential
