#include "sources/nvtx/payload/decoder.h"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "base/text/format.h"
#include "sources/nvtx/payload/foreign_memory.h"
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

// A text of unknown size ends at its zero, and nothing is read past that.
Bytes bytesOf(const Blob& blob) {
  return {static_cast<const std::byte*>(blob.bytes),
          blob.size != kUnknown ? blob.size : 8 * kMostValues};
}

// Several numbers are the sides of an array. A negative one counts as 0.
size_t lengthIn(const Type& type, Bytes bytes) {
  if (type.kind != kSigned && type.kind != kUnsigned && type.kind != kEnum) return kUnknown;
  size_t length = 1;
  for (; bytes.size() >= type.size; bytes = bytes.subspan(type.size)) {
    const uint64_t side = unsignedIn(bytes.first(type.size));
    length *= type.kind == kSigned && side >> (8 * type.size - 1) != 0 ? 0 : side;
  }
  return length;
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
  Reader(const Types& types, Types::Domain domain, std::span<const Blob> all, const Blob& own,
         std::set<std::string>& names)
      : types_(types), domain_(domain), all_(all), own_(own), topNames_(names) {}

  // Its members, each with its name.
  std::vector<std::string> read(const Type& type) {
    const Bytes bytes = bytesOf(own_);
    require(own_.size != kUnknown || type.kind == kText);
    out_->StartObject();
    if (type.kind == kStruct || type.kind == kUnion) {
      readMembers(type, bytes, kUnknown);
    } else {
      writeName(type.name.empty() ? "value" : type.name);
      const size_t count =
          own_.size != kUnknown ? bytes.size() / type.size : countBeforeZero(bytes, type.size);
      count == 1 && type.kind != kText ? readValue(type, bytes, kUnknown)
                                       : readArray(type, bytes, count);
    }
    out_->EndObject();
    // Each starts after a brace or a comma, and ends at the next.
    starts_.push_back(text_.GetSize());
    std::vector<std::string> members;
    for (size_t i = 0; i + 1 < starts_.size(); ++i)
      members.emplace_back(text_.GetString() + starts_[i], starts_[i + 1] - starts_[i] - 1);
    return members;
  }

  std::string message;
  bool lacksEntries = false;

 private:
  // What each of a struct's entries so far says as a length or a selector.
  using Numbers = std::vector<size_t>;

  // No two members of an object, or of a call's payloads, get one name.
  void writeName(const std::string& given) {
    std::set<std::string>& taken = *names_;
    const std::string valid = validText(given);
    std::string name = valid;
    for (size_t number = 2; !taken.insert(name).second; ++number) {
      name = formatted("{} ({})", valid, number);
      spend();
    }
    if (&taken == &topNames_ && out_ == &json_)
      starts_.push_back(text_.GetSize() + (starts_.empty() ? 0 : 1));
    writeText(*out_, name);
  }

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
    if ((entry.given.flags & GivenEntry::kHidden) != 0) {
      out_ = &hidden;
    } else {
      writeName(entry.name);
    }
    size_t size = sizeof(void*);
    size_t number = kUnknown;
    std::vector<std::byte> copy;
    if (!entry.isIndirect()) {
      size = readInPlace(entry, bytes, numbers, number);
    } else if (const Bytes target = targetOf(entry, bytes, copy); target.data() != nullptr) {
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
  Bytes targetOf(const Type::Entry& entry, Bytes bytes, std::vector<std::byte>& copy) const {
    const uint64_t value = unsignedIn(firstOf(bytes, sizeof value));
    const uint64_t flags = entry.given.flags;
    if ((flags & GivenEntry::kOffsetFromBase) != 0) return after(bytesOf(own_), value);
    if ((flags & GivenEntry::kOffsetFromHere) != 0) return after(after(bytes, sizeof value), value);
    for (const Blob& blob : all_) {
      const uint64_t offset = value - reinterpret_cast<uintptr_t>(blob.bytes);
      if (blob.bytes != nullptr && blob.size != kUnknown && offset < blob.size)
        return after(bytesOf(blob), offset);
    }
    const bool isText = entry.type->kind == kText;
    if (isText || (flags & GivenEntry::kDeepCopy) != 0)
      copy = copyReadable(value, isText ? kLongestJson : kMostValues);
    return copy.empty() ? Bytes() : copy;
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
    if (array == Array::kLengthInBlob) count = lengthInBlob(detail);
    require(count != kUnknown && array <= Array::kLengthInBlob);
    const size_t size =
        array == Array::kNo ? readValue(type, bytes, numberAt()) : readArray(type, bytes, count);
    number = lengthIn(type, bytes.first(size));
    return size + (array == Array::kZeroTerminated ? type.size : 0);
  }

  size_t lengthInBlob(size_t index) const {
    require(index < all_.size() && all_[index].bytes != nullptr && all_[index].size != kUnknown);
    const Type* type = types_.find(domain_, all_[index].schemaId);
    Bytes bytes = bytesOf(all_[index]);
    if (type != nullptr && type->entries.size() == 1) {
      const GivenEntry& only = type->entries[0].given;
      type = type->entries[0].type;
      require(type != nullptr && type->size != 0);
      bytes = after(bytes, only.offset);
      const size_t sides =
          only.array() == Array::kZeroTerminated ? countBeforeZero(bytes, type->size) : only.detail;
      bytes = firstOf(bytes, only.array() == Array::kNo ? 1 : sides, type->size);
    }
    return type != nullptr ? lengthIn(*type, bytes) : kUnknown;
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
      std::set<std::string> names;
      std::set<std::string>* outer = std::exchange(names_, &names);
      out_->StartObject();
      const size_t size = readMembers(type, bytes, selected);
      out_->EndObject();
      names_ = outer;
      return firstOf(bytes, size).size();
    }
    bytes = firstOf(bytes, type.size);
    if (type.kind == kRegisteredText) {
      // Its handle is its text.
      writeText(*out_, lastText_ = textIn(copyReadable(unsignedIn(bytes), kLongestJson), 1));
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
  std::set<std::string>& topNames_;
  std::set<std::string>* names_ = &topNames_;
  // Where each of the outermost members is in `text_`.
  std::vector<size_t> starts_;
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
  std::set<std::string> names;
  for (const Blob& blob : blobs) {
    if (blob.bytes == nullptr || blob.size == 0 || blob.schemaId == kReferencedBlob) continue;
    try {
      const Type* type = types.find(domain, blob.schemaId);
      require(type != nullptr, "its schema is not registered");
      Reader reader(types, domain, blobs, blob, names);
      const std::vector<std::string> own = reader.read(*type);
      if (reader.lacksEntries) decoded.problem = "the type of an entry is not registered";
      if (!reader.message.empty()) decoded.message = std::move(reader.message);
      std::string longer = members;
      for (const std::string& member : own) longer += (longer.empty() ? "" : ",\n") + member;
      require(longer.size() + 2 <= kLongestJson, kTooLong);
      members = std::move(longer);
    } catch (const Refusal& refusal) {
      decoded.problem = refusal.cause;
    }
  }
  if (!members.empty()) decoded.json = '{' + members + '}';
  return decoded;
}

}  // namespace tracecup::nvtx::payload
