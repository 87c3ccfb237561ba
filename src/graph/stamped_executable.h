// An executable that was instantiated with stamps in it, because its graph cannot be cloned.
#pragma once

#include "driver/handles.h"
#include "graph/executable.h"
#include "graph/stamps/executable_stamps.h"

namespace tracecup::graph {

// It is changed only inside the program's own calls on it, since it is not thread-safe.
class StampedExecutable final : public Executable {
 public:
  // `layouts` are those of `topology`, and its stamps have been disabled.
  StampedExecutable(CUgraphExec handle, SourceNodes source, std::unique_ptr<Topology> topology,
                    std::span<const Layout> layouts, const model::Context& context);
  ~StampedExecutable() override;

  bool update(CUgraph graph, const Proceed& proceed) override;
  bool setChild(CUgraphNode sourceNode, CUgraph child, const Proceed& proceed) override;
  CUgraphNode retypedNodeOf(CUgraph graph) override;
  void beforeOwnLaunch(CUstream stream) override;

 private:
  std::optional<ReportedGraph> makeReportedGraph() override;
  void applyParams(size_t index, const CUgraphNodeParams& params) override;
  Need findNeed(timing::ContextTimer& timer) override;
  std::unique_ptr<Run> launchWithMarks(const Launch& launch) override;
  void abandon() override { stamps_.disable(); }

  bool replace(Topology& own, CUgraph graph, const Proceed& proceed);

  const model::Context& context_;
  // Its nodes' parameters follow every change. Its handles may have gone.
  std::unique_ptr<Topology> topology_;
  std::vector<Topology::Node*> byIndex_;
  std::unordered_map<CUgraphNode, Topology::Node*> byHandle_;
  std::shared_ptr<const Plan> plan_;
  ExecutableStamps stamps_;

  driver::OwnGraph reportedGraph_;
  Nodes reportedGraphNodes_;
};

}  // namespace tracecup::graph
