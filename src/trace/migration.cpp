#include "trace/migration.h"

#include "trace/diagnostics.h"
#include "trace/fields.h"

namespace tracecup::trace {
namespace {

// Removes the text up to and including the separator, and returns what came before the separator.
std::string_view takeUntil(std::string_view& text, std::string_view separator) {
  const std::string_view taken = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(taken.size() + separator.size(), text.size()));
  return taken;
}

template <typename Enum>
void fillIn(std::optional<Enum>& field, std::string_view word) {
  if (!field) field = valueOfWord<Enum>(word).value_or(Enum::kUnknown);
}

// The names are like "HtoD (pageable to device)" and "Memset (device)".
void recoverMemoryKinds(Event& event) {
  std::string_view rest = event.name;
  const std::string_view direction = takeUntil(rest, " (");
  if (event.category == Category::kCopy) {
    fillIn(event.direction, direction);
    fillIn(event.sourceMemory, takeUntil(rest, " to "));
  }
  fillIn(event.destinationMemory, takeUntil(rest, ")"));
}

}  // namespace

void migrateEvent(Event& event) {
  switch (event.category) {
    case Category::kCopy:
    case Category::kMemset:
      if (!event.destinationMemory) recoverMemoryKinds(event);
      return;
    case Category::kLifecycle:
      if (!event.mark) event.mark = valueOfWord<Mark>(event.name);
      return;
    case Category::kDiagnostic:
      if (event.diagnosticId.empty()) event.diagnosticId = diagnostic_id::kUnknown;
      return;
    default:
      return;
  }
}

}  // namespace tracecup::trace
