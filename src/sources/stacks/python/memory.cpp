#include "sources/stacks/python/memory.h"

#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <span>

namespace tracecup::stacks::python {
namespace {

bool copySafely(Address from, std::span<std::byte> to) {
  const iovec local{to.data(), to.size()};
  const iovec remote{reinterpret_cast<void*>(from), to.size()};
  return process_vm_readv(getpid(), &local, 1, &remote, 1, 0) == std::ssize(to);
}

}  // namespace

bool ChangingMemory::isAllowed() {
  std::byte byte{};
  return copySafely(reinterpret_cast<Address>(&byte), {&byte, 1});
}

void ChangingMemory::read(Address from, void* to, size_t size) {
  for (size_t done = 0; done < size;) {
    const size_t within = (from + done) % kPage;
    const Address page = from + done - within;
    const size_t slot = page / kPage % kPages;
    auto& copy = pages_.at(slot);
    if (page == 0 || addresses_.at(slot) != page) {
      if (page == 0 || !copySafely(page, copy)) copy = {};
      addresses_.at(slot) = page;
    }
    const size_t part = std::min(size - done, kPage - within);
    std::memcpy(static_cast<std::byte*>(to) + done, &copy.at(within), part);
    done += part;
  }
}

}  // namespace tracecup::stacks::python
