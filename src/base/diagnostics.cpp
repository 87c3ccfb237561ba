#include "base/diagnostics.h"

#include <algorithm>
#include <cstdio>
#include <mutex>
#include <vector>

#include "base/interned.h"
#include "base/per_process.h"

namespace tracecup {
namespace {

constexpr size_t kMostMessages = 1000;
constexpr std::string_view kPastLimit =
    "there are over 1000 different diagnostics; the rest are only counted";

struct Diagnostics {
  std::mutex mutex;
  std::vector<Diagnostic> entries;
};

// Past the limit, it replaces a new message.
bool countIsFirst(Severity severity, std::string_view& message, uint64_t count) {
  auto& [mutex, entries] = perProcess<Diagnostics>();
  const std::lock_guard lock(mutex);
  auto known = std::find_if(entries.begin(), entries.end(),
                            [&](const Diagnostic& each) { return each.message == message; });
  if (known == entries.end() && entries.size() >= kMostMessages) {
    message = kPastLimit;
    known = entries.begin() + kMostMessages;
  }
  if (known != entries.end()) {
    known->count += count;
    return false;
  }
  entries.push_back({severity, intern(message), count});
  hasNewDiagnostics = true;
  return true;
}

}  // namespace

void diagnose(Severity severity, std::string_view message, uint64_t count) noexcept {
  try {
    if (countIsFirst(severity, message, count)) log(severity, message);
  } catch (const std::exception&) {
    std::fprintf(stderr, "tracecup: %.*s\n", static_cast<int>(message.size()), message.data());
  }
}

std::optional<Diagnostic> diagnosticAt(size_t index) {
  auto& [mutex, entries] = perProcess<Diagnostics>();
  const std::lock_guard lock(mutex);
  if (index >= entries.size()) return std::nullopt;
  return entries[index];
}

}  // namespace tracecup
