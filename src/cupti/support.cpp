#include "cupti/support.h"

#include "base/diagnostics.h"
#include "base/text/format.h"
#include "cupti/guarded.h"
#include "cupti/stub.h"

namespace tracecup::cupti {
namespace {

const tables::SupportRow* findRow(std::string_view area, int64_t value) {
  for (const tables::SupportRow& row : tables::supportTable()) {
    if (row.value == value && row.area == area) return &row;
  }
  return nullptr;
}

void warnNotSupported(std::string_view name) {
  warn(diagnostic::kNotSupported,
       formatted("{} is not supported; a client that needs it must use NVIDIA's library", name));
}

void warnAccepted(std::string_view name) {
  warn(diagnostic::kNotSupported, formatted("{} is accepted but produces nothing", name));
}

}  // namespace

tables::Support supportOf(std::string_view area, int64_t value) {
  const tables::SupportRow* row = findRow(area, value);
  return row != nullptr ? row->support : tables::Support::kNotSupported;
}

CUptiResult checkSupport(std::string_view area, int64_t value) {
  const tables::SupportRow* row = findRow(area, value);
  if (row == nullptr || row->support == tables::Support::kNotSupported) {
    warnNotSupported(row != nullptr ? std::string(row->name) : formatted("{} {}", area, value));
    return CUPTI_ERROR_NOT_SUPPORTED;
  }
  if (row->support == tables::Support::kAccepted) warnAccepted(row->name);
  return CUPTI_SUCCESS;
}

long acceptCall(const char* function) {
  return guarded([&] {
    warnAccepted(function);
    return CUPTI_SUCCESS;
  });
}

long refuseCall(const char* function, long failure) {
  guarded([&] {
    warnNotSupported(function);
    return CUPTI_ERROR_NOT_SUPPORTED;
  });
  return failure;
}

}  // namespace tracecup::cupti
