#include "model/image.h"

#include "model/device.h"
#include "model/fat_binary.h"
#include "patch/shared_object.h"

namespace tracecup::model {

Image::Image(const void* image, bool keepsCubins) {
  if (image == nullptr) return;
  const auto* text = static_cast<const char*>(image);
  if (const size_t size = ElfFile::sizeOf(image); size != 0) {
    readCubin({static_cast<const std::byte*>(image), size}, kAnyCapability, keepsCubins);
  } else if (const Bytes fatBinary = fatBinaryAt(image); fatBinary.empty()) {
    if (std::strstr(text, ".version") != nullptr) readPtx(text, kAnyCapability);
  } else if (patch::isInAnyModule(fatBinary.data())) {
    mappedFatBinary_ = fatBinary;
  } else {
    for (CUdevice device = 0; device < deviceCount().value_or(0); ++device) {
      const int capability = capabilityOf(device);
      if (!contents_.contains(capability)) readFatBinary(fatBinary, capability, keepsCubins);
    }
  }
}

const Image::Contents& Image::contentsFor(CUdevice device) {
  return contentsForCapability(capabilityOf(device));
}

const Image::Contents& Image::contentsForCapability(int capability) {
  const Bytes fatBinary = mappedFatBinary();  // It takes the loader's lock, so not under ours.
  const std::lock_guard lock(mutex_);
  if (contents_.contains(kAnyCapability)) return contents_[kAnyCapability];
  if (!contents_.contains(capability)) readFatBinary(fatBinary, capability, false);
  return contents_[capability];
}

Cubin Image::cubinFor(CUdevice device) {
  const int capability = capabilityOf(device);
  const Bytes fatBinary = mappedFatBinary();
  const std::lock_guard lock(mutex_);
  if (cubins_.contains(kAnyCapability)) return cubins_[kAnyCapability];
  if (!cubins_.contains(capability)) readFatBinary(fatBinary, capability, true);
  return cubins_[capability];
}

Bytes Image::mappedFatBinary() const {
  const bool isMapped = !mappedFatBinary_.empty() && patch::isInAnyModule(mappedFatBinary_.data());
  return isMapped ? mappedFatBinary_ : Bytes();
}

void Image::readFatBinary(Bytes fatBinary, int capability, bool keepsCubin) {
  if (const auto cubin = model::cubinFor(fatBinary, capability); !cubin.empty()) {
    readCubin(cubin, capability, keepsCubin);
  } else if (const auto ptx = ptxFor(fatBinary, capability); !ptx.empty()) {
    readPtx({reinterpret_cast<const char*>(ptx.data()), ptx.size()}, capability);
  }
}

void Image::readCubin(Bytes cubin, int capability, bool keepsCubin) {
  if (keepsCubin) {
    cubins_[capability] = std::make_shared<std::vector<std::byte>>(cubin.begin(), cubin.end());
  }
  const auto file = ElfFile::parse(cubin);
  if (!file) return;
  contents_.try_emplace(capability, Contents{Contents::Form::kCubin, variablesOfCubin(*file),
                                             kernelsThatCallDriver(*file)});
}

void Image::readPtx(std::string_view ptx, int capability) {
  contents_.try_emplace(capability, Contents{Contents::Form::kPtx, variablesOfPtx(ptx), {}});
}

}  // namespace tracecup::model
