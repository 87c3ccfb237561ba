// The code that a module or a library was loaded from: a cubin, PTX text or a fat binary.
#pragma once

#include <cuda.h>

#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "model/symbols.h"

namespace tracecup::model {

using Cubin = std::shared_ptr<const std::vector<std::byte>>;

class Image {
 public:
  // What a GPU of one compute capability gets from the image.
  struct Contents {
    enum class Form : uint8_t { kUnreadable, kCubin, kPtx };

    Form form = Form::kUnreadable;
    Names variables;
    Names driverCallers;
  };

  // The driver must have accepted `image`, which may be null if it is out of reach. The program may
  // free it after the load, so it is read at once, unless it is a fat binary in a mapped file.
  // `keepsCubins` is for those that are read at once.
  Image(const void* image, bool keepsCubins);

  const Contents& contentsFor(CUdevice device);
  // It makes no driver call.
  const Contents& contentsForCapability(int capability);
  // Null if the image holds none for the device, or it was not kept.
  Cubin cubinFor(CUdevice device);

 private:
  static constexpr int kAnyCapability = 0;

  void readFatBinary(Bytes fatBinary, int capability, bool keepsCubin);
  void readCubin(Bytes cubin, int capability, bool keepsCubin);
  void readPtx(std::string_view ptx, int capability);
  // Empty, too, once its file has been unmapped.
  Bytes mappedFatBinary() const;

  std::mutex mutex_;
  Bytes mappedFatBinary_;
  std::map<int, Contents> contents_;
  std::map<int, Cubin> cubins_;
};

}  // namespace tracecup::model
