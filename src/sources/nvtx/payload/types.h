// The types that payloads can have: NVTX's own, and those that a program registers.
#pragma once

#include <array>
#include <atomic>
#include <string>
#include <vector>

#include "sources/nvtx/payload/abi.h"

namespace tracecup::nvtx::payload {

struct Type {
  enum class Kind : uint8_t {
    kSigned,
    kUnsigned,
    kFloat,
    kHalf,
    kBrainFloat,
    kAddress,
    kBytes,  // Shown in hexadecimal.
    kText,   // `size` is that of a code unit.
    kRegisteredText,
    kSelector,
    kEnum,
    kStruct,
    kUnion,
  };

  struct Entry {
    // Whether it holds a pointer or an offset, in place of its value.
    bool isIndirect() const;

    std::string name;
    const Type* type;  // Null if it was not registered before its schema.
    GivenEntry given;  // Its pointers are not to be followed.
  };

  struct Enumerator {
    std::string name;
    uint64_t value;
    bool isFlag;
  };

  Kind kind;
  // 0 for a struct or a union that does not say.
  size_t size = 0;
  size_t alignment = size;
  std::string name;
  // The most that any entry is aligned to.
  size_t packing = SIZE_MAX;
  // How many types deep it is.
  size_t depth = 0;
  std::vector<Entry> entries;
  std::vector<Enumerator> enumerators;
};

// Any thread may use it. It takes no lock, so that a forked child can go on with its parent's.
class Types {
 public:
  using Domain = const void*;

  Types() = default;
  ~Types();
  Types(const Types&) = delete;
  Types& operator=(const Types&) = delete;

  // These return the new id, or 0 if the description is of no use.
  uint64_t add(Domain domain, const GivenSchema& schema);
  uint64_t add(Domain domain, const GivenEnum& given);

  // Null if there is none.
  const Type* find(Domain domain, uint64_t id) const;

 private:
  uint64_t keep(Domain domain, uint64_t id, Type type);

  struct Known {
    Domain domain;
    uint64_t id;
    Type type;
    Known* next;
  };

  static constexpr size_t kBuckets = 1024;

  // Each is a list, newest first.
  std::array<std::atomic<Known*>, kBuckets> buckets_{};
  std::atomic<uint64_t> nextId_ = kFirstDynamicId;
};

}  // namespace tracecup::nvtx::payload
