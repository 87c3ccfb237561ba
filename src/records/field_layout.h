// User-defined records, which have only the fields that a client has chosen, in its order.
#pragma once

#include <cupti.h>

#include <array>
#include <optional>
#include <span>
#include <vector>

namespace tracecup::records {

// One field of a predefined record, and what it is in a user-defined one.
struct Field {
  uint16_t offset;
  uint16_t storedSize;
  // Some ids are wider there.
  uint16_t size;
  uint16_t alignment;
  // For one of four bits, the first of those.
  std::optional<uint8_t> firstBit;
};

// By their ids. Empty for a kind that has no user-defined form.
std::span<const Field> fieldsOf(CUpti_ActivityKind kind);

// The choices for all kinds. It is never changed or freed, so any thread may use one.
class FieldLayouts {
 public:
  struct Placed {
    int id;
    size_t offset;
    bool operator==(const Placed&) const = default;
  };

  struct Layout {
    std::vector<Placed> fields;
    size_t size = 0;  // 0 if the kind has none.
    bool operator==(const Layout&) const = default;
  };

  // Room for any record.
  using Scratch = std::array<std::byte, 512>;

  // With no choice yet.
  static const FieldLayouts* none();
  // Null unless `ids` are distinct fields of the kind, and the first is the kind itself.
  const FieldLayouts* with(CUpti_ActivityKind kind, std::span<const int> ids) const;

  std::span<const Layout> all() const { return byKind_; }
  size_t sizeOf(CUpti_ActivityKind kind) const {
    return static_cast<size_t>(kind) < byKind_.size() ? byKind_[kind].size : 0;
  }
  // Whether it describes the records of `older` too.
  bool extends(const FieldLayouts& older) const;

  // The user-defined form of a predefined record. Empty if its kind has no layout.
  std::span<const std::byte> project(std::span<const std::byte> record, Scratch& scratch) const;

  bool operator==(const FieldLayouts&) const = default;

 private:
  static const FieldLayouts* kept(const FieldLayouts& layouts);

  std::array<Layout, CUPTI_ACTIVITY_KIND_COUNT> byKind_;
};

}  // namespace tracecup::records
