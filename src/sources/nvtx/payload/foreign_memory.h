#pragma once

#include <sys/uio.h>
#include <unistd.h>

#include <cstdint>
#include <vector>

namespace tracecup::nvtx::payload {

// As much of about `size` bytes as can be read. A wrong pointer in a payload does a program no harm
// untraced, so the kernel is asked to follow it.
inline std::vector<std::byte> copyReadable(uintptr_t address, size_t size) {
  // It stops only between two parts, so each lies in one page.
  constexpr size_t kPage = 4096;
  std::vector<iovec> parts;
  size_t total = 0;
  for (; total < size; total += parts.back().iov_len)
    parts.push_back({reinterpret_cast<void*>(address + total), kPage - (address + total) % kPage});
  std::vector<std::byte> copy(total);
  const iovec whole{copy.data(), copy.size()};
  const ssize_t copied = process_vm_readv(getpid(), &whole, 1, parts.data(), parts.size(), 0);
  copy.resize(copied > 0 ? static_cast<size_t>(copied) : 0);
  return copy;
}

}  // namespace tracecup::nvtx::payload
