#include "checkpoint/storage.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "base/files/temporary_folder.h"
#include "base/host_memory.h"
#include "base/text/format.h"
#include "checkpoint/refusal.h"
#include "driver/scopes.h"

namespace tracecup::checkpoint {
namespace {

constexpr size_t kMegabyte = size_t{1} << 20U;
// Copies run at full speed only between aligned addresses.
constexpr size_t kAlignment = 256;
// The driver takes device memory in pages of this size, so less would eat into the reserve.
constexpr size_t kDevicePage = 2 * kMegabyte;

size_t aligned(size_t bytes) { return (bytes + kAlignment - 1) / kAlignment * kAlignment; }

size_t bytesFor(std::span<const Region> regions) {
  size_t bytes = 0;
  for (const Region& region : regions) bytes += aligned(region.bytes());
  return bytes;
}

size_t usable(size_t freeBytes, size_t reservedMegabytes) {
  return reservedMegabytes < freeBytes / kMegabyte ? freeBytes - reservedMegabytes * kMegabyte : 0;
}

Storage::Block takeFromDevice(const model::Context& context, size_t wanted, size_t reserve) {
  size_t free = 0;
  size_t total = 0;
  driver::cuMemGetInfo(&free, &total);
  const auto wholePages = [](size_t bytes) { return bytes / kDevicePage * kDevicePage; };
  // Not all that is free can be had.
  for (size_t bytes = std::min(wanted, wholePages(usable(free, reserve))); bytes != 0;
       bytes = wholePages(bytes - std::max<size_t>(bytes / 16, 1))) {
    CUdeviceptr start = 0;
    if (driver::cuMemAlloc(&start, bytes) != CUDA_SUCCESS) continue;
    const auto release = [&context, start](void*) {
      if (!model::isAlive(context)) return;
      const driver::InContext inContext(context.handle);
      driver::cuMemFree(start);
    };
    return {{reinterpret_cast<void*>(start), release}, bytes, CU_MEMORYTYPE_DEVICE};
  }
  return {};
}

// Empty if it fails, with errno set.
Storage::Block map(size_t bytes, int flags, int file) {
  void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, flags, file, 0);
  if (start == MAP_FAILED) return {};
  return {{start, [bytes](void* mapped) { munmap(mapped, bytes); }}, bytes};
}

Storage::Block takeFromHost(size_t wanted, size_t reserve) {
  const size_t room = usable(availableHostMemory(), reserve) / kAlignment * kAlignment;
  return map(std::min(wanted, room), MAP_PRIVATE | MAP_ANONYMOUS, -1);
}

// The space is claimed first, since a write to a mapping that finds none ends the process.
int claimSpace(int file, size_t bytes) {
  rlimit limit{};
  // Passing that limit would raise a signal.
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes > limit.rlim_cur) return EFBIG;
  return posix_fallocate(file, 0, static_cast<off_t>(bytes));
}

Storage::Block takeFromFile(size_t bytes) {
  const std::string folder = temporaryFolder();
  std::string path = folder + "/tracecup-checkpoint-XXXXXX";
  const int file = mkostemp(path.data(), O_CLOEXEC);
  int error = errno;
  Storage::Block block;
  if (file >= 0) {
    unlink(path.c_str());
    error = claimSpace(file, bytes);
    if (error == 0) block = map(bytes, MAP_SHARED, file);
    if (error == 0) error = errno;
    close(file);
  }
  if (block.start) return block;
  throw Refusal(
      CUPTI_ERROR_OUT_OF_MEMORY,
      formatted("what device and host memory cannot hold does not fit in a file in {} ({}); "
                "lower the reserves or set TMPDIR",
                folder, std::generic_category().message(error)));
}

}  // namespace

Storage::Storage(const model::Context& context, std::span<const Region> regions,
                 const Reserves& reserves) {
  std::vector<Region> waiting(regions.begin(), regions.end());
  fill(takeFromDevice(context, bytesFor(waiting), reserves.deviceMegabytes), waiting);
  if (!waiting.empty()) fill(takeFromHost(bytesFor(waiting), reserves.hostMegabytes), waiting);
  if (!waiting.empty()) fill(takeFromFile(bytesFor(waiting)), waiting);
}

void Storage::fill(Block block, std::vector<Region>& waiting) {
  size_t used = 0;
  auto next = waiting.begin();
  for (; next != waiting.end(); ++next) {
    const size_t rows = std::min(next->rows, (block.bytes - used) / next->rowBytes);
    if (rows == 0) break;
    const Region part = next->part(0, rows);
    pieces_.push_back({part, reinterpret_cast<CUdeviceptr>(block.start.get()) + used, block.where});
    used += aligned(part.bytes());
    *next = next->part(rows, next->rows - rows);
    if (next->rows != 0) break;
  }
  waiting.erase(waiting.begin(), next);
  blocks_.push_back(std::move(block));
}

}  // namespace tracecup::checkpoint
