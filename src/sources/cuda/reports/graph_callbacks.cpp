#include "sources/cuda/reports/graph_callbacks.h"

#include "base/diagnostics.h"
#include "base/text/format.h"
#include "graph/structure/ids.h"
#include "graph/structure/snapshot.h"
#include "sources/cuda/reports/resource_callbacks.h"

namespace tracecup::cuda {
namespace {

void notify(CUpti_CallbackIdResource id, CUpti_GraphData data, CUcontext context = nullptr) {
  if (!resourceIsWatched(id)) return;
  if (data.node != nullptr) data.nodeType = graph::knownNode(data.node).type;
  notifyResource(id, context, nullptr, &data);
}

// The driver's answers are needed only for callbacks, so a failure must not reach the program.
template <typename Announce>
void asking(Announce announce) try {
  announce();
} catch (const driver::Error& error) {
  warn(diagnostic::kGraphCallbacksMissing,
       formatted("some graph callbacks were left out ({})", error.what()));
}

void announceDependenciesOf(CUgraph graph, CUgraphNode node, CUpti_CallbackIdResource id) {
  if (!resourceIsWatched(id)) return;
  for (CUgraphNode from : graph::dependenciesOf(node)) announceDependency(id, graph, from, node);
}

// An executable's child graphs are merged into it, so `shownAs` stands for all of them.
void announceCopiedNodes(CUgraph copy, CUgraph original, CUgraph shownAs = nullptr) {
  CUgraph graph = shownAs != nullptr ? shownAs : copy;
  const graph::Nodes nodes = graph::nodesOf(copy);
  const graph::Nodes originals = graph::nodesOf(original);
  graph::learnNodesOf(original);
  for (size_t i = 0; i < std::min(nodes.size(), originals.size()); ++i) {
    notify(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATE_STARTING, {.graph = graph, .node = nodes[i]});
    if (CUgraph child = graph::childOf(nodes[i])) {
      if (shownAs == nullptr) announceNewGraph(child);
      announceCopiedNodes(child, graph::childOf(originals[i]), shownAs);
    }
    notify(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, {.graph = graph, .node = nodes[i]});
    notify(CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED, {.graph = graph,
                                                  .originalGraph = original,
                                                  .node = nodes[i],
                                                  .originalNode = originals[i]});
  }
  for (CUgraphNode node : nodes)
    announceDependenciesOf(graph, node, CUPTI_CBID_RESOURCE_GRAPHNODE_DEPENDENCY_CREATED);
}

void announceFlatNodes(const graph::Executable::ReportedGraph& reportedGraph) {
  for (size_t i = 0; i < reportedGraph.nodes.size(); ++i) {
    CUpti_GraphData data{.graph = reportedGraph.graph, .node = reportedGraph.nodes[i]};
    notify(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATE_STARTING, data);
    notify(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, data);
    data.originalNode = reportedGraph.sourceNodes[i];
    data.originalGraph = graph::knownNode(data.originalNode).graph;
    notify(CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED, data);
  }
}

void announceEndOf(const graph::KnownNode& node) {
  notify(CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING,
         {.graph = node.graph, .node = node.handle});
  if (node.child != nullptr) announceEndOfGraph(node.child);
}

}  // namespace

void announceNewGraph(CUgraph graph) {
  notify(CUPTI_CBID_RESOURCE_GRAPH_CREATED, {.graph = graph});
}

void announceNewNode(CUgraph graph, CUgraphNode node, CUgraph copiedChild) {
  notify(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATE_STARTING, {.graph = graph, .node = node});
  asking([&] {
    announceDependenciesOf(graph, node, CUPTI_CBID_RESOURCE_GRAPHNODE_DEPENDENCY_CREATED);
    // A graph that was moved into the node is no copy.
    CUgraph child = copiedChild != nullptr ? graph::childOf(node) : nullptr;
    if (child == copiedChild) return;
    announceNewGraph(child);
    announceCopiedNodes(child, copiedChild);
  });
  notify(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, {.graph = graph, .node = node});
}

void announceClone(CUgraph clone, CUgraph original) {
  announceNewGraph(clone);
  asking([&] { announceCopiedNodes(clone, original); });
  notify(CUPTI_CBID_RESOURCE_GRAPH_CLONED, {.graph = clone, .originalGraph = original});
}

void announceDependency(CUpti_CallbackIdResource id, CUgraph graph, CUgraphNode from,
                        CUgraphNode to) {
  notify(id, {.graph = graph, .node = to, .dependency = from});
}

void announceEndOfNode(CUgraphNode node) {
  constexpr auto kEdge = CUPTI_CBID_RESOURCE_GRAPHNODE_DEPENDENCY_DESTROY_STARTING;
  const graph::KnownNode known = graph::knownNode(node);
  CUgraph graph = known.graph;
  announceEndOf(known);
  asking([&] {
    for (CUgraphNode to : graph::dependentsOf(node)) announceDependency(kEdge, graph, node, to);
    announceDependenciesOf(graph, node, kEdge);
  });
}

void announceEndOfGraph(CUgraph graph) {
  notify(CUPTI_CBID_RESOURCE_GRAPH_DESTROY_STARTING, {.graph = graph});
  for (const graph::KnownNode& node : graph::knownNodesOf(graph)) announceEndOf(node);
}

void announceNewExecutable(graph::Executable& executable, CUgraph source) {
  if (const auto reportedGraph = executable.reportedGraph()) {
    announceNewGraph(reportedGraph->graph);
    asking([&] {
      reportedGraph->snapshot != nullptr
          ? announceCopiedNodes(reportedGraph->graph, source, reportedGraph->graph)
          : announceFlatNodes(*reportedGraph);
    });
  }
  const model::Context* context = model::currentContext();
  for (const auto id :
       {CUPTI_CBID_RESOURCE_GRAPHEXEC_CREATE_STARTING, CUPTI_CBID_RESOURCE_GRAPHEXEC_CREATED}) {
    notify(id, {.graph = source, .graphExec = executable.handle()},
           context != nullptr ? context->handle : nullptr);
  }
}

void announceNewParams(graph::Executable& executable, size_t index) {
  if (!resourceIsWatched(CUPTI_CBID_RESOURCE_GRAPH_NODE_SET_PARAMS)) return;
  const auto reportedGraph = executable.reportedGraph();
  if (!reportedGraph) return;
  CUpti_GraphData data{.node = reportedGraph->nodes[index], .graphExec = executable.handle()};
  // NVIDIA's library makes it for kernels alone.
  if (graph::knownNode(data.node).type != CU_GRAPH_NODE_TYPE_KERNEL) return;
  if (CUgraphNode source = reportedGraph->sourceNodes[index]; graph::isKnownNode(source)) {
    data.originalNode = source;
    data.originalGraph = graph::knownNode(source).graph;
  }
  notify(CUPTI_CBID_RESOURCE_GRAPH_NODE_SET_PARAMS, data);
}

void announceUpdate(graph::Executable& executable, CUgraph update) {
  if (!resourceIsWatched(CUPTI_CBID_RESOURCE_GRAPH_NODE_UPDATED) &&
      !resourceIsWatched(CUPTI_CBID_RESOURCE_GRAPH_NODE_SET_PARAMS))
    return;
  const auto reportedGraph = executable.reportedGraph();
  if (!reportedGraph) return;
  asking([&] {
    const graph::Nodes nodes = reportedGraph->snapshot != nullptr
                                   ? reportedGraph->snapshot->counterpartsIn(update)
                                   : graph::flatNodesOf(update);
    if (nodes.size() != reportedGraph->nodes.size()) return;
    for (size_t index = nodes.size(); index-- > 0;) {
      notify(CUPTI_CBID_RESOURCE_GRAPH_NODE_UPDATED, {.node = nodes[index],
                                                      .originalNode = reportedGraph->nodes[index],
                                                      .graphExec = executable.handle()});
      announceNewParams(executable, index);
    }
  });
}

void announceEndOfExecutable(graph::Executable& executable) {
  notify(CUPTI_CBID_RESOURCE_GRAPHEXEC_DESTROY_STARTING, {.graphExec = executable.handle()});
  if (const auto reportedGraph = executable.reportedGraph())
    announceEndOfGraph(reportedGraph->graph);
}

}  // namespace tracecup::cuda
