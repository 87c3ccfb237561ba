#include "sources/nvtx/text.h"

#include <utf8.h>

#include <map>
#include <mutex>
#include <string>

#include <iterator>
#include "base/interned.h"
#include "base/per_process.h"
#include "base/text/libraries.h"

namespace tracecup::nvtx {
namespace {

constexpr uint32_t kDefaultDomainId = 1;

struct Domains {
  std::mutex mutex;
  std::map<const char*, Domain> byName;
};

}  // namespace

const char* keep(const char* text) {
  return text != nullptr ? internName(NameKind::kAnnotation, text) : nullptr;
}

const char* keep(const wchar_t* text) {
  if (text == nullptr) return nullptr;
  std::string narrow;
  // The C library's conversions depend on the program's locale, which is usually ASCII.
  for (; *text != 0; ++text) {
    const auto point = static_cast<char32_t>(*text);
    try {
      utf8::append(point, std::back_inserter(narrow));
    } catch (const utf8::invalid_code_point&) {
      narrow += "\uFFFD";
    }
  }
  return internName(NameKind::kAnnotation, narrow);
}

const char* messageOf(const nvtxEventAttributes_t& attributes) {
  switch (attributes.messageType) {
    case NVTX_MESSAGE_TYPE_ASCII:
      return keep(attributes.message.ascii);
    case NVTX_MESSAGE_TYPE_UNICODE:
      return keep(attributes.message.unicode);
    case NVTX_MESSAGE_TYPE_REGISTERED:
      return reinterpret_cast<const char*>(attributes.message.registered);
    default:
      return nullptr;
  }
}

nvtxDomainHandle_t domainNamed(const char* internedName) {
  if (internedName == nullptr) return nullptr;
  // A forked child keeps its parent's handles, so the count goes on there.
  static constinit std::atomic<uint32_t> lastId = kDefaultDomainId;
  auto& [mutex, byName] = perProcess<Domains>();
  const std::lock_guard lock(mutex);
  Domain& domain = byName[internedName];
  if (domain.id == 0) domain = {internedName, ++lastId, libraryOfDomain(internedName).data()};
  return reinterpret_cast<nvtxDomainHandle_t>(&domain);
}

const Domain& domainOf(nvtxDomainHandle_t handle) {
  static constexpr Domain kDefault{nullptr, kDefaultDomainId};
  return handle != nullptr ? *reinterpret_cast<const Domain*>(handle) : kDefault;
}

}  // namespace tracecup::nvtx
