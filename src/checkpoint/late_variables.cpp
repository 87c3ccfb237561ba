#include "checkpoint/late_variables.h"

#include <memory>

#include "checkpoint/inventory.h"
#include "driver/error.h"
#include "driver/scopes.h"

namespace tracecup::checkpoint {

LateVariables::LateVariables(const model::Module& library, const model::Context& context)
    : library_(library) {
  const std::vector<Region> regions = variableRegions(library, context);
  if (regions.empty()) return;
  // The legacy stream would wait for the program's work, and end a capture.
  const driver::InContext inContext(context.handle);
  CUstream created = nullptr;
  driver::check(driver::cuStreamCreateWithPriority(&created, CU_STREAM_NON_BLOCKING, 0));
  const std::shared_ptr<CUstream_st> stream(created,
                                            [](CUstream own) { driver::cuStreamDestroy(own); });
  for (const Region& region : regions) {
    Copy& copy = copies_.emplace_back(Copy{region, std::vector<std::byte>(region.bytes())});
    driver::check(driver::cuMemcpyDtoHAsync(copy.bytes.data(), region.address(), region.bytes(),
                                            stream.get()));
    driver::check(driver::cuStreamSynchronize(stream.get()));
  }
}

void LateVariables::restore() const {
  if (!model::isLoaded(library_)) return;
  for (const auto& [region, bytes] : copies_) {
    region.copyFrom(reinterpret_cast<CUdeviceptr>(bytes.data()), CU_MEMORYTYPE_HOST);
  }
}

}  // namespace tracecup::checkpoint
