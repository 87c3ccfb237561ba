#include "model/image.h"

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <unordered_map>

#include "base/per_process.h"
#include "driver/driver.h"
#include "model/fat_binary.h"
#include "patch/module.h"

namespace tracecup::model {
namespace {

struct Image {
  Bytes fatBinary;
  // By compute capability. A bare cubin's are under kAnyCapability.
  std::map<int, KernelNames> driverCallers;
};

constexpr int kAnyCapability = 0;

struct Images {
  std::mutex mutex;
  std::unordered_map<ImageOwner, std::shared_ptr<Image>> byOwner;
};

int capabilityOf(CUdevice device) {
  int major = 0;
  int minor = 0;
  driver::cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
  driver::cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
  return major * 10 + minor;
}

std::shared_ptr<Image> describe(const void* image) {
  if (const size_t size = ElfFile::sizeOf(image); size != 0) {
    KernelNames callers = kernelsThatCallDriver({static_cast<const std::byte*>(image), size});
    if (callers.empty()) return nullptr;
    return std::make_shared<Image>(Image{{}, {{kAnyCapability, std::move(callers)}}});
  }
  const Bytes fatBinary = fatBinaryAt(image);
  if (fatBinary.empty() || !patch::isInAnyModule(fatBinary.data())) return nullptr;
  return std::make_shared<Image>(Image{fatBinary, {}});
}

}  // namespace

KernelNames kernelsThatCallDriver(Bytes cubin) {
  // The section lists pairs of symbol indices, between markers that are no index.
  struct Call {
    uint32_t caller;
    uint32_t callee;
  };
  KernelNames names;
  const auto file = ElfFile::parse(cubin);
  const Bytes calls = file ? file->section(".nv.callgraph") : Bytes();
  for (size_t offset = 0; offset + sizeof(Call) <= calls.size(); offset += sizeof(Call)) {
    const auto [caller, callee] = readAt<Call>(calls, offset);
    if (std::min(caller, callee) == 0 || std::max(caller, callee) >= file->symbolCount()) continue;
    if (file->symbol(callee).st_shndx == SHN_UNDEF)
      names.emplace(file->nameOf(file->symbol(caller)));
  }
  return names;
}

void rememberImage(ImageOwner owner, const void* image) {
  std::shared_ptr<Image> described = describe(image);
  auto& [mutex, byOwner] = perProcess<Images>();
  const std::lock_guard lock(mutex);
  byOwner.erase(owner);
  if (described) byOwner.emplace(owner, std::move(described));
}

void shareImage(ImageOwner from, ImageOwner to) {
  auto& [mutex, byOwner] = perProcess<Images>();
  const std::lock_guard lock(mutex);
  const auto known = byOwner.find(from);
  if (known != byOwner.end()) byOwner.insert_or_assign(to, std::shared_ptr(known->second));
}

void forgetImage(ImageOwner owner) {
  auto& [mutex, byOwner] = perProcess<Images>();
  const std::lock_guard lock(mutex);
  const auto known = byOwner.find(owner);
  if (known == byOwner.end()) return;
  const std::shared_ptr<Image> image = known->second;
  byOwner.erase(known);
  if (image.use_count() > 1)
    std::erase_if(byOwner, [&](const auto& each) { return each.second == image; });
}

bool callsDriver(ImageOwner owner, std::string_view kernel, CUdevice device) {
  const int capability = capabilityOf(device);
  auto& [mutex, byOwner] = perProcess<Images>();
  std::unique_lock lock(mutex);
  const auto known = byOwner.find(owner);
  if (known == byOwner.end()) return false;
  const std::shared_ptr<Image> image = known->second;
  const int key = image->fatBinary.empty() ? kAnyCapability : capability;
  if (!image->driverCallers.contains(key)) {
    lock.unlock();
    const bool isMapped = patch::isInAnyModule(image->fatBinary.data());
    KernelNames callers =
        isMapped ? kernelsThatCallDriver(cubinFor(image->fatBinary, capability)) : KernelNames();
    lock.lock();
    image->driverCallers.emplace(key, std::move(callers));
  }
  return image->driverCallers[key].contains(kernel);
}

}  // namespace tracecup::model
