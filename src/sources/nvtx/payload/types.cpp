#include "sources/nvtx/payload/types.h"

#include <algorithm>
#include <map>
#include <span>
#include <utility>

namespace tracecup::nvtx::payload {
namespace {

using enum Type::Kind;

constexpr size_t kMostDepth = 32;

// By NVTX's numbers for them.
std::map<uint64_t, Type> builtInTypes() {
  std::map<uint64_t, Type> types;
  const auto add = [&](Type::Kind kind, size_t size, std::initializer_list<uint64_t> ids) {
    for (const uint64_t id : ids) types.emplace(id, Type{kind, size});
  };
  add(kSigned, 1, {1, 11});
  add(kSigned, 2, {3, 13});
  add(kSigned, 4, {5, 15});
  add(kSigned, 8, {7, 9, 17});
  add(kUnsigned, 1, {2, 12, 25});
  add(kUnsigned, 2, {4, 14, 26});
  add(kUnsigned, 4, {6, 16, 24, 27, 68, 69, 71, 73});
  add(kUnsigned, 8, {8, 10, 18, 22, 67, 70, 72, 74});
  add(kFloat, 4, {19, 43, 52});
  add(kFloat, 8, {20, 44});
  add(kFloat, sizeof(long double), {21});
  add(kHalf, 2, {42});
  add(kBrainFloat, 2, {50});
  add(kAddress, 8, {23});
  add(kBytes, 1, {32, kRawBlob});
  add(kBytes, 16, {33, 34, 45});
  add(kText, 1, {75, 76});
  add(kText, 2, {77});
  add(kText, 4, {78});
  add(kRegisteredText, 8, {80});
  add(kSelector, 4, {100});
  return types;
}

std::string nameOr(const char* name, const std::string& fallback) {
  return name != nullptr ? name : fallback;
}

}  // namespace

const Type* Types::find(Domain domain, uint64_t id) const {
  if (id < kFirstStaticId) {
    static const auto* const kBuiltIn = new std::map(builtInTypes());
    const auto found = kBuiltIn->find(id);
    return found != kBuiltIn->end() ? &found->second : nullptr;
  }
  for (const Known* each = buckets_[id % kBuckets]; each != nullptr; each = each->next) {
    if (each->id == id && each->domain == domain) return &each->type;
  }
  return nullptr;
}

Types::~Types() {
  for (Known* each : buckets_) {
    while (each != nullptr) delete std::exchange(each, each->next);
  }
}

uint64_t Types::keep(Domain domain, uint64_t id, Type type) {
  if (id != 0 && (id < kFirstStaticId || id >= kFirstDynamicId)) return 0;
  if (id == 0) id = nextId_++;
  // Each copy of a library registers the same ids.
  if (find(domain, id) != nullptr) return id;
  std::atomic<Known*>& bucket = buckets_[id % kBuckets];
  auto* known = new Known{domain, id, std::move(type), bucket};
  while (!bucket.compare_exchange_weak(known->next, known)) {
  }
  return id;
}

uint64_t Types::add(Domain domain, const GivenSchema& schema) {
  if (schema.entries == nullptr) return 0;
  const auto has = [&](uint64_t field) { return (schema.present & field) != 0; };
  const bool isUnion =
      schema.form == GivenSchema::kUnion || schema.form == GivenSchema::kUnionWithSelector;
  Type type{isUnion ? kUnion : kStruct, has(GivenSchema::kHasSize) ? schema.size : 0, 1,
            nameOr(has(GivenSchema::kHasName) ? schema.name : nullptr, "")};
  if (has(GivenSchema::kHasPacking) && schema.packing != 0) type.packing = schema.packing;
  for (const GivenEntry& given : std::span(schema.entries, schema.entryCount)) {
    if (given.type == 0) break;  // Older programs end the list with one.
    const Type* own = find(domain, given.type);
    if (own != nullptr && own->depth == kMostDepth) return 0;
    type.entries.push_back(
        {nameOr(given.name, given.isMessage() ? "message" : std::to_string(type.entries.size())),
         own, given});
    if (own == nullptr) continue;
    const size_t alignment = type.entries.back().isIndirect() ? sizeof(void*) : own->alignment;
    type.alignment = std::max(type.alignment, std::min(alignment, type.packing));
    type.depth = std::max(type.depth, own->depth + 1);
  }
  return keep(domain, has(GivenSchema::kHasId) ? schema.id : 0, std::move(type));
}

uint64_t Types::add(Domain domain, const GivenEnum& given) {
  if (given.entries == nullptr || given.size == 0 || given.size > sizeof(uint64_t)) return 0;
  Type type{kEnum, given.size, given.size,
            nameOr((given.present & GivenEnum::kHasName) != 0 ? given.name : nullptr, "")};
  for (const GivenEnumerator& each : std::span(given.entries, given.entryCount))
    type.enumerators.push_back({nameOr(each.name, ""), each.value, each.isFlag != 0});
  return keep(domain, (given.present & GivenEnum::kHasId) != 0 ? given.id : 0, std::move(type));
}

bool Type::Entry::isIndirect() const {
  constexpr uint64_t kAny =
      GivenEntry::kPointer | GivenEntry::kOffsetFromBase | GivenEntry::kOffsetFromHere;
  return (given.flags & kAny) != 0 ||
         (type->kind == kText && given.array() == GivenEntry::Array::kNo && given.detail == 0);
}

}  // namespace tracecup::nvtx::payload
