#include "base/diagnostics.h"

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <deque>
#include <mutex>
#include <string>
#include <vector>

#include "base/per_process.h"

namespace tracecup {
namespace {

constexpr size_t kMostMessages = 1000;
constexpr std::string_view kPastLimit =
    "there are over 1000 different diagnostics; the rest are only counted";

struct Diagnostics {
  std::mutex mutex;
  std::vector<Diagnostic> entries;
  std::deque<std::string> messages;
  std::atomic<size_t> size = 0;
};

constinit PerProcess<Diagnostics> diagnostics;

// Past the limit, it replaces a new message.
bool countIsFirst(Severity severity, DiagnosticId id, std::string_view& message, uint64_t count) {
  auto& [mutex, entries, messages, size] = diagnostics.get();
  const std::lock_guard lock(mutex);
  auto known = std::find_if(entries.begin(), entries.end(),
                            [&](const Diagnostic& each) { return each.message == message; });
  if (known == entries.end() && entries.size() >= kMostMessages) {
    id = diagnostic::kTooManyDiagnostics;
    message = kPastLimit;
    known = entries.begin() + kMostMessages;
  }
  if (known != entries.end()) {
    known->count += count;
    return false;
  }
  entries.push_back({severity, id, messages.emplace_back(message).c_str(), count});
  size = entries.size();
  return true;
}

}  // namespace

void diagnose(Severity severity, DiagnosticId id, std::string_view message,
              uint64_t count) noexcept {
  try {
    if (countIsFirst(severity, id, message, count)) log(severity, message);
  } catch (const std::exception&) {
    std::fprintf(stderr, "tracecup: %.*s\n", static_cast<int>(message.size()), message.data());
  }
}

size_t diagnosticCount() {
  const Diagnostics* all = diagnostics.find();
  // Relaxed: the entries are read under the lock, and one that is missed now is found next time.
  return all != nullptr ? all->size.load(std::memory_order_relaxed) : 0;
}

std::optional<Diagnostic> diagnosticAt(size_t index) {
  Diagnostics& all = diagnostics.get();
  const std::lock_guard lock(all.mutex);
  if (index >= all.entries.size()) return std::nullopt;
  return all.entries[index];
}

}  // namespace tracecup
