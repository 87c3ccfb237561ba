#include "records/field_layout.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <list>
#include <mutex>

#include "base/per_process.h"

namespace tracecup::records {
namespace {

size_t roundedUp(size_t offset, size_t alignment) {
  return (offset + alignment - 1) / alignment * alignment;
}

}  // namespace

const FieldLayouts* FieldLayouts::kept(const FieldLayouts& layouts) {
  struct Known {
    std::mutex mutex;
    std::list<FieldLayouts> all;
  };
  auto& [mutex, all] = perProcess<Known>();
  const std::lock_guard lock(mutex);
  const auto found = std::ranges::find(all, layouts);
  return found != all.end() ? &*found : &all.emplace_back(layouts);
}

const FieldLayouts* FieldLayouts::none() { return kept({}); }

const FieldLayouts* FieldLayouts::with(CUpti_ActivityKind kind, std::span<const int> ids) const {
  const std::span<const Field> fields = fieldsOf(kind);
  if (ids.empty() || ids[0] != 0 || ids.size() > fields.size()) return nullptr;
  Layout layout;
  for (const int id : ids) {
    if (static_cast<size_t>(id) >= fields.size() || std::ranges::count(ids, id) != 1)
      return nullptr;
    const size_t offset = roundedUp(layout.size, fields[id].alignment);
    layout.fields.push_back({id, offset});
    layout.size = offset + fields[id].size;
  }
  layout.size = roundedUp(layout.size, ACTIVITY_RECORD_ALIGNMENT);
  FieldLayouts changed = *this;
  changed.byKind_[kind] = std::move(layout);
  return kept(changed);
}

bool FieldLayouts::extends(const FieldLayouts& older) const {
  return std::ranges::equal(byKind_, older.byKind_, [](const Layout& own, const Layout& old) {
    return old.size == 0 || own == old;
  });
}

std::span<const std::byte> FieldLayouts::project(std::span<const std::byte> record,
                                                 Scratch& scratch) const {
  static_assert(std::endian::native == std::endian::little);
  CUpti_ActivityKind kind{};
  std::memcpy(&kind, record.data(), sizeof kind);
  if (sizeOf(kind) == 0) return {};
  const Layout& layout = byKind_[kind];
  const std::span<const Field> fields = fieldsOf(kind);
  std::fill_n(scratch.begin(), layout.size, std::byte{});
  for (const auto [id, offset] : layout.fields) {
    const Field& field = fields[id];
    std::memcpy(&scratch[offset], &record[field.offset], std::min(field.size, field.storedSize));
    if (field.firstBit) scratch[offset] = scratch[offset] >> *field.firstBit & std::byte{0xF};
  }
  return {scratch.data(), layout.size};
}

}  // namespace tracecup::records
