#include "graph/structure/dot_file.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <set>
#include <vector>

#include "base/read_file.h"
#include "base/text/format.h"
#include "driver/driver.h"
#include "graph/structure/hidden.h"

namespace tracecup::graph {
namespace {

std::optional<std::string> dotOf(CUgraph graph, unsigned flags) {
  const int file = memfd_create("tracecup-dot", MFD_CLOEXEC);
  if (file < 0) return std::nullopt;
  const std::string path = formatted("/proc/self/fd/{}", file);
  std::optional<std::string> text;
  if (driver::cuGraphDebugDotPrint(graph, path.c_str(), flags) == CUDA_SUCCESS)
    text = readFile(path.c_str());
  close(file);
  return text;
}

// The driver starts a node with `"name"[` and ends it with a blank line. All else is one line, and
// an edge is `"name" -> "name"`.
struct Statement {
  std::string_view text;
  std::string_view first;
  std::string_view second;
};

std::string_view quotedAtStartOf(std::string_view text) {
  return text.starts_with('"') ? text.substr(0, text.find('"', 1) + 1) : std::string_view();
}

std::vector<Statement> statementsOf(std::string_view rest) {
  constexpr std::string_view kArrow = " -> ";
  std::vector<Statement> statements;
  while (!rest.empty()) {
    const std::string_view first = quotedAtStartOf(rest);
    const std::string_view after = rest.substr(first.size());
    const std::string_view ending = !first.empty() && after.starts_with('[') ? "];\n\n" : "\n";
    const size_t end = rest.find(ending);
    const std::string_view text =
        rest.substr(0, end != std::string::npos ? end + ending.size() : end);
    statements.push_back({text, first});
    if (after.starts_with(kArrow))
      statements.back().second = quotedAtStartOf(after.substr(kArrow.size()));
    rest.remove_prefix(text.size());
  }
  return statements;
}

bool isStamp(const Statement& statement) {
  const size_t number = statement.text.find("0x", statement.text.find("node handle"));
  if (number == std::string::npos) return false;
  // The text goes on to the file's end, which is null.
  const uintptr_t handle = std::strtoull(&statement.text[number], nullptr, 16);
  return isHidden(reinterpret_cast<CUgraphNode>(handle));
}

}  // namespace

std::optional<std::string> dotWithoutStamps(CUgraph graph, unsigned flags) {
  const std::optional<std::string> wanted = dotOf(graph, flags);
  const std::optional<std::string> withHandles = dotOf(graph, CU_GRAPH_DEBUG_DOT_FLAGS_HANDLES);
  if (!wanted || !withHandles) return std::nullopt;
  std::set<std::string_view> stamps;
  for (const Statement& statement : statementsOf(*withHandles)) {
    if (!statement.first.empty() && isStamp(statement)) stamps.insert(statement.first);
  }
  std::string text;
  for (const Statement& statement : statementsOf(*wanted)) {
    if (!stamps.contains(statement.first) && !stamps.contains(statement.second))
      text += statement.text;
  }
  return text;
}

}  // namespace tracecup::graph
