// Asking about graphs.
#include <algorithm>
#include <fstream>

#include "sim.h"

using namespace sim;

namespace {

using Nodes = std::vector<CUgraphNode>;

template <typename T>
size_t list(const std::vector<T>& all, T* items, size_t room) {
  if (items == nullptr) return all.size();
  std::fill_n(items, room, T{});
  std::copy_n(all.begin(), std::min(room, all.size()), items);
  return std::min(room, all.size());
}

struct Edges {
  Edges(CUgraph graph, CUgraphNode onlyFrom, CUgraphNode onlyTo) {
    if (onlyTo != nullptr) {
      add(onlyTo, nullptr);
      return;
    }
    for (const auto& node : state().graphs[graph].nodes) add(node.get(), onlyFrom);
  }

  void add(CUgraphNode node, CUgraphNode onlyFrom) {
    for (const auto& edge : node->after) {
      if (onlyFrom != nullptr && edge.from != onlyFrom) continue;
      from.push_back(edge.from);
      to.push_back(node);
      data.push_back(edge.data);
    }
  }

  size_t answer(CUgraphNode* sources, CUgraphNode* targets, CUgraphEdgeData* edges,
                size_t room) const {
    const bool isListed = sources != nullptr || targets != nullptr;
    const bool hasData =
        std::any_of(data.begin(), data.end(), [](const auto& each) { return each.type != 0; });
    require(!isListed || edges != nullptr || !hasData, CUDA_ERROR_LOSSY_QUERY);
    // The driver clears the spare data only for a whole graph's edges.
    list(data, edges,
         sources != nullptr && targets != nullptr ? room : std::min(room, data.size()));
    return std::min(list(from, sources, room), list(to, targets, room));
  }

  Nodes from;
  Nodes to;
  std::vector<CUgraphEdgeData> data;
};

// In the real driver's form, with less in the labels.
void print(std::ostream& out, CUgraph graph, bool withHandles) {
  const auto& nodes = state().graphs[graph].nodes;
  std::map<CUgraphNode, std::string> names;
  out << "subgraph cluster_" << graph << " {\n";
  for (const auto& node : nodes) {
    const std::string number = std::to_string(names.size());
    names[node.get()] =
        "\"graph_" + std::to_string(reinterpret_cast<uintptr_t>(graph)) + "_node_" + number + '"';
    out << names[node.get()] << "[label=\"" << number << '\n' << node->traits.name << '\n';
    if (withHandles) out << "node handle: " << node.get() << '\n';
    out << "\"];\n\n";
  }
  const Edges edges(graph, nullptr, nullptr);
  for (size_t i = 0; i < edges.from.size(); ++i)
    out << names[edges.from[i]] << " -> " << names[edges.to[i]] << ";\n";
  out << "}\n";
  for (const auto& node : nodes) {
    for (CUgraph inner : graphsInside(*node)) print(out, inner, withHandles);
  }
}

}  // namespace

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode* nodes, size_t* count) {
  return answer(count, [&] {
    Nodes all;
    for (const auto& node : state().graphs[graph].nodes) all.push_back(node.get());
    return list(all, nodes, *count);
  });
}

CUresult cuGraphGetRootNodes(CUgraph graph, CUgraphNode* nodes, size_t* count) {
  return answer(count, [&] {
    Nodes roots;
    for (const auto& node : state().graphs[graph].nodes) {
      if (node->after.empty()) roots.insert(roots.begin(), node.get());
    }
    return list(roots, nodes, *count);
  });
}

CUresult cuGraphGetEdges(CUgraph graph, CUgraphNode* from, CUgraphNode* to, CUgraphEdgeData* edges,
                         size_t* count) {
  return answer(count,
                [&] { return Edges(graph, nullptr, nullptr).answer(from, to, edges, *count); });
}

CUresult cuGraphNodeGetDependencies(CUgraphNode node, CUgraphNode* nodes, CUgraphEdgeData* edges,
                                    size_t* count) {
  return answer(count, [&] {
    return Edges(node->graph, nullptr, node).answer(nodes, nullptr, edges, *count);
  });
}

CUresult cuGraphNodeGetDependentNodes(CUgraphNode node, CUgraphNode* nodes, CUgraphEdgeData* edges,
                                      size_t* count) {
  return answer(count, [&] {
    return Edges(node->graph, node, nullptr).answer(nullptr, nodes, edges, *count);
  });
}

CUresult cuGraphDebugDotPrint(CUgraph graph, const char* path, unsigned flags) {
  return call([&] {
    std::ofstream out(path);
    require(out.good(), CUDA_ERROR_OPERATING_SYSTEM);
    out << "digraph dot {\n";
    print(out, graph, (flags & CU_GRAPH_DEBUG_DOT_FLAGS_HANDLES) != 0);
    out << "}\n";
  });
}

CUresult cuGraphKernelNodeGetAttribute(CUgraphNode node, CUkernelNodeAttrID id,
                                       CUkernelNodeAttrValue* value) {
  return answer(value, [&] {
    return node->attributes.contains(id) ? node->attributes[id] : CUkernelNodeAttrValue{};
  });
}

CUresult cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType* type) {
  return answer(type, [&] { return node->type; });
}

CUresult cuGraphChildGraphNodeGetGraph(CUgraphNode node, CUgraph* child) {
  return answer(child, [&] { return node->child; });
}

CUresult cuGraphKernelNodeGetParams(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS* params) {
  return answer(params, [&] { return node->kernel; });
}

CUresult cuGraphMemcpyNodeGetParams(CUgraphNode node, CUDA_MEMCPY3D* params) {
  return answer(params, [&] { return node->copy; });
}

CUresult cuGraphMemsetNodeGetParams(CUgraphNode node, CUDA_MEMSET_NODE_PARAMS* params) {
  return answer(params, [&] { return node->fill; });
}
