#include "sources/nvtx/payload/decoder.h"

#include <algorithm>
#include <optional>

#include "sources/nvtx/payload/values.h"

namespace tracecup::nvtx::payload {
namespace {

using enum Type::Kind;
using Array = GivenEntry::Array;

constexpr const char* kDoesNotFit = "it does not match its schema";
constexpr const char* kTooLong = "it takes over 8 KiB as JSON";
// Hidden entries take time too.
constexpr size_t kMostValues = 4 * kLongestJson;
constexpr size_t kUnknown = SIZE_MAX;

struct Refusal {
  const char* cause;
};

void require(bool holds, const char* cause = kDoesNotFit) {
  if (!holds) throw Refusal{cause};
}

Bytes after(Bytes bytes, size_t offset) {
  require(offset <= bytes.size());
  return bytes.subspan(offset);
}

Bytes firstOf(Bytes bytes, size_t count, size_t size = 1) {
  require(count <= bytes.size() / size);
  return bytes.first(count * size);
}

size_t alignedTo(size_t alignment, size_t offset) {
  return (offset + alignment - 1) / alignment * alignment;
}

// The program vouches for what it points at, and nothing is read past its end.
Bytes unbounded(const void* start) {
  return {static_cast<const std::byte*>(start), 8 * kMostValues};
}

Bytes bytesOf(const Blob& blob) {
  if (blob.size == kUnknown) return unbounded(blob.bytes);
  return {static_cast<const std::byte*>(blob.bytes), blob.size};
}

size_t countBeforeZero(Bytes bytes, size_t size) {
  require(size != 0);
  for (size_t count = 0;; ++count) {
    const Bytes element = firstOf(after(bytes, count * size), size);
    if (std::ranges::all_of(element, [](std::byte byte) { return byte == std::byte{}; }))
      return count;
    require(count < kMostValues, kTooLong);
  }
}

// One blob. Each function that reads something returns how many bytes that takes.
class Reader {
 public:
  Reader(const Types& types, Types::Domain domain, std::span<const Blob> all, const Blob& own)
      : types_(types), domain_(domain), all_(all), own_(own) {}

  // Its members, without their braces.
  std::string read(const Type& type) {
    const Bytes bytes = bytesOf(own_);
    require(own_.size != kUnknown || type.kind == kText);
    out_->StartObject();
    if (type.kind == kStruct || type.kind == kUnion) {
      readMembers(type, bytes, kUnknown);
    } else {
      writeText(*out_, type.name.empty() ? "value" : validText(type.name));
      const size_t count =
          own_.size != kUnknown ? bytes.size() / type.size : countBeforeZero(bytes, type.size);
      count == 1 && type.kind != kText ? readValue(type, bytes, kUnknown)
                                       : readArray(type, bytes, count);
    }
    out_->EndObject();
    return {text_.GetString() + 1, text_.GetSize() - 2};
  }

  std::string message;
  bool lacksEntries = false;

 private:
  // What each of a struct's entries so far says as a length or a selector.
  using Numbers = std::vector<size_t>;

  void spend() { require(++values_ <= kMostValues && text_.GetSize() <= kLongestJson, kTooLong); }

  // An enum may be registered after a schema that uses it. A schema may not, as it could then hold
  // itself.
  Type::Entry withLateType(Type::Entry entry) const {
    const Type* type = types_.find(domain_, entry.given.type);
    if (type != nullptr && type->kind == kEnum) entry.type = type;
    return entry;
  }

  size_t readMembers(const Type& type, Bytes bytes, size_t selected) {
    const size_t size =
        type.kind == kUnion ? readUnion(type, bytes, selected) : readStruct(type, bytes);
    return type.size != 0 ? type.size : alignedTo(type.alignment, size);
  }

  size_t readUnion(const Type& type, Bytes bytes, size_t selected) {
    for (const Type::Entry& entry : type.entries) {
      if (entry.type == nullptr || entry.type->kind != kSelector) continue;
      selected = unsignedIn(firstOf(after(bytes, entry.given.offset), entry.type->size));
    }
    require(selected < type.entries.size() && type.entries[selected].type != nullptr);
    const Type::Entry& member = type.entries[selected];
    Numbers numbers;
    return member.given.offset + readEntry(member, after(bytes, member.given.offset), numbers);
  }

  size_t readStruct(const Type& type, Bytes bytes) {
    Numbers numbers;
    size_t end = 0;
    size_t size = 0;
    for (const Type::Entry& listed : type.entries) {
      std::optional<Type::Entry> late;
      if (listed.type == nullptr) late = withLateType(listed);
      const Type::Entry& entry = late ? *late : listed;
      // Without its type, only an offset says where the next one is.
      if (entry.type == nullptr || (end == kUnknown && entry.given.offset == 0)) {
        lacksEntries = true;
        end = kUnknown;
        numbers.push_back(kUnknown);
        spend();
        continue;
      }
      const size_t alignment = entry.isIndirect() ? sizeof(void*) : entry.type->alignment;
      const size_t offset = entry.given.offset != 0
                                ? entry.given.offset
                                : alignedTo(std::min(alignment, type.packing), end);
      end = offset + readEntry(entry, after(bytes, offset), numbers);
      size = std::max(size, end);
    }
    require(end != kUnknown || type.size != 0 || &type == types_.find(domain_, own_.schemaId));
    return size;
  }

  size_t readEntry(const Type::Entry& entry, Bytes bytes, Numbers& numbers) {
    spend();
    // A hidden one is read all the same, for its size.
    rapidjson::StringBuffer discarded;
    Json hidden(discarded);
    Json* const outer = out_;
    if ((entry.given.flags & GivenEntry::kHidden) != 0 || entry.given.isMessage()) {
      out_ = &hidden;
    } else {
      writeText(*out_, validText(entry.name));
    }
    size_t size = sizeof(void*);
    size_t number = kUnknown;
    if (!entry.isIndirect()) {
      size = readInPlace(entry, bytes, numbers, number);
    } else if (const Bytes target = targetOf(entry, bytes); target.data() != nullptr) {
      readInPlace(entry, target, numbers, number);
    } else {
      writeAddress(*out_, unsignedIn(bytes));
    }
    if (entry.given.isMessage()) message = lastText_;
    lastText_.clear();
    numbers.push_back(number);
    out_ = outer;
    return size;
  }

  // Null if the pointer is not to be followed.
  Bytes targetOf(const Type::Entry& entry, Bytes bytes) const {
    const uint64_t value = unsignedIn(firstOf(bytes, sizeof value));
    const uint64_t flags = entry.given.flags;
    if ((flags & GivenEntry::kOffsetFromBase) != 0) return after(bytesOf(own_), value);
    if ((flags & GivenEntry::kOffsetFromHere) != 0) return after(after(bytes, sizeof value), value);
    for (const Blob& blob : all_) {
      const uint64_t offset = value - reinterpret_cast<uintptr_t>(blob.bytes);
      if (blob.bytes != nullptr && blob.size != kUnknown && offset < blob.size)
        return after(bytesOf(blob), offset);
    }
    const bool isFollowed = (flags & GivenEntry::kDeepCopy) != 0 || entry.type->kind == kText;
    return isFollowed && value != 0 ? unbounded(reinterpret_cast<const void*>(value)) : Bytes();
  }

  size_t readInPlace(const Type::Entry& entry, Bytes bytes, const Numbers& numbers,
                     size_t& number) {
    const Type& type = *entry.type;
    const uint64_t detail = entry.given.detail;
    const auto numberAt = [&] { return detail < numbers.size() ? numbers[detail] : kUnknown; };
    Array array = entry.given.array();
    if (type.kind == kText && array == Array::kNo)
      array = detail != 0 ? Array::kFixed : Array::kZeroTerminated;
    size_t count = 1;
    if (array == Array::kFixed) count = detail;
    if (array == Array::kZeroTerminated) count = countBeforeZero(bytes, type.size);
    if (array == Array::kLengthInEntry) count = numberAt();
    if (array == Array::kLengthInBlob) {
      require(detail < all_.size() && all_[detail].bytes != nullptr && all_[detail].size <= 8);
      count = unsignedIn(bytesOf(all_[detail]));
    }
    require(count != kUnknown && array <= Array::kLengthInBlob);
    const size_t size =
        array == Array::kNo ? readValue(type, bytes, numberAt()) : readArray(type, bytes, count);
    if (type.kind == kSigned || type.kind == kUnsigned || type.kind == kEnum) {
      // Several are the sides of an array.
      number = 1;
      for (size_t i = 0; i < count; ++i)
        number *= unsignedIn(bytes.subspan(i * type.size, type.size));
    }
    return size + (array == Array::kZeroTerminated ? type.size : 0);
  }

  size_t readArray(const Type& type, Bytes bytes, size_t count) {
    if (type.kind == kText || (type.kind == kBytes && type.size == 1)) {
      const Bytes all = firstOf(bytes, count, type.size);
      require(count <= kMostValues, kTooLong);
      values_ += count;
      type.kind == kText ? writeText(*out_, lastText_ = textIn(all, type.size))
                         : writeHexadecimal(*out_, all);
      return all.size();
    }
    size_t size = 0;
    out_->StartArray();
    for (size_t i = 0; i < count; ++i) size += readValue(type, after(bytes, size), kUnknown);
    out_->EndArray();
    return size;
  }

  size_t readValue(const Type& type, Bytes bytes, size_t selected) {
    spend();
    if (type.kind == kStruct || type.kind == kUnion) {
      out_->StartObject();
      const size_t size = readMembers(type, bytes, selected);
      out_->EndObject();
      return firstOf(bytes, size).size();
    }
    bytes = firstOf(bytes, type.size);
    if (type.kind == kRegisteredText) {
      // Its handle is its text.
      const auto* text = reinterpret_cast<const char*>(unsignedIn(bytes));
      writeText(*out_, lastText_ = validText(text != nullptr ? text : ""));
    } else if (type.kind == kBytes) {
      writeHexadecimal(*out_, bytes);
    } else {
      writeScalar(*out_, type, bytes);
    }
    return type.size;
  }

  const Types& types_;
  Types::Domain domain_;
  std::span<const Blob> all_;
  const Blob& own_;
  rapidjson::StringBuffer text_;
  Json json_{text_};
  Json* out_ = &json_;
  std::string lastText_;
  size_t values_ = 0;
};

}  // namespace

Decoded decode(const Types& types, Types::Domain domain, std::span<const Blob> blobs) {
  Decoded decoded;
  std::string members;
  for (const Blob& blob : blobs) {
    if (blob.bytes == nullptr || blob.size == 0 || blob.schemaId == kReferencedBlob) continue;
    try {
      const Type* type = types.find(domain, blob.schemaId);
      require(type != nullptr, "its schema is not registered");
      Reader reader(types, domain, blobs, blob);
      const std::string own = reader.read(*type);
      if (reader.lacksEntries) decoded.problem = "the type of an entry is not registered";
      if (!reader.message.empty()) decoded.message = std::move(reader.message);
      require(members.size() + own.size() + 3 <= kLongestJson, kTooLong);
      if (!own.empty()) members += (members.empty() ? "" : ",") + own;
    } catch (const Refusal& refusal) {
      decoded.problem = refusal.cause;
    }
  }
  if (!members.empty()) decoded.json = '{' + members + '}';
  return decoded;
}

}  // namespace tracecup::nvtx::payload
