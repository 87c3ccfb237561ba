// The names that viewers show for events which have none of their own.
#pragma once

#include <string>

#include "trace/fields.h"

namespace tracecup::trace {

// For example "HtoD (pageable to device)".
inline std::string copyName(CopyDirection direction, MemoryKind source, MemoryKind destination) {
  std::string name(direction == CopyDirection::kUnknown ? "Copy" : wordFor(direction));
  name.append(" (").append(wordFor(source));
  return name.append(" to ").append(wordFor(destination)).append(")");
}

// For example "Memset (device)".
inline std::string memsetName(MemoryKind destination) {
  return std::string("Memset (").append(wordFor(destination)).append(")");
}

// Without the bracketed part at its end, if it has one.
inline std::string_view withoutLast(std::string_view text, char open, char close) {
  if (!text.ends_with(close)) return text;
  int depth = 0;
  for (size_t at = text.size(); at-- > 0;) {
    depth += (text[at] == close ? 1 : 0) - (text[at] == open ? 1 : 0);
    if (depth == 0) return text.substr(0, at);
  }
  return text;
}

// NCCL's kernels, which every rank runs in the same order.
inline bool isCollective(std::string_view kernel) {
  return kernel.starts_with("ncclDevKernel") || kernel.starts_with("ncclKernel") ||
         kernel.starts_with("ncclSym");
}

inline bool isSendOrReceive(std::string_view collective) {
  return collective.find("SendRecv") != std::string_view::npos;
}

// For the calls in other tools' traces, which do not say.
inline bool looksLikeSubmission(std::string_view call) {
  const auto has = [&](std::string_view part) { return call.find(part) != std::string_view::npos; };
  return (has("Launch") || has("Memcpy") || has("Memset")) && !has("Node") && !has("HostFunc");
}

// The NVTX domains that PyTorch's operators and the user's Python functions get in its profiles.
inline constexpr std::string_view kOperatorDomain = "PyTorch";
inline constexpr std::string_view kFunctionDomain = "Python";

inline Event markEvent(Mark mark, uint64_t time) {
  return {.category = Category::kLifecycle, .name = wordFor(mark), .start = time, .mark = mark};
}

}  // namespace tracecup::trace
