#include "trace/reader.h"

#include <array>
#include <fstream>
#include <map>
#include <optional>
#include <protozero/pbf_reader.hpp>
#include <unordered_map>
#include <utility>

#include "trace/format.h"

namespace tracecup::trace {
namespace {

using namespace field;
using protozero::pbf_reader;
using protozero::pbf_wire_type;
using protozero::tag_and_type;

// Far above anything the writer makes, and low enough that a damaged length cannot exhaust memory.
constexpr uint64_t kLargestPacket = uint64_t{64} << 20U;

constexpr uint32_t number(uint32_t tag) { return tag_and_type(tag, pbf_wire_type::varint); }
constexpr uint32_t nested(uint32_t tag) {
  return tag_and_type(tag, pbf_wire_type::length_delimited);
}

// Nothing at the clean end of the file.
std::optional<std::string> nextPacket(std::istream& file) {
  const int tag = file.get();
  if (tag == EOF) return std::nullopt;
  if (static_cast<uint32_t>(tag) != nested(kPacket)) throw ReadError("a packet is expected");
  uint64_t size = 0;
  for (unsigned shift = 0, byte = 0x80; (byte & 0x80U) != 0 && shift < 35; shift += 7) {
    byte = static_cast<unsigned>(file.get());
    size |= uint64_t{byte & 0x7FU} << shift;
  }
  if (!file || size > kLargestPacket) throw ReadError("a packet's length is wrong");
  std::string packet(size, '\0');
  if (!file.read(packet.data(), static_cast<std::streamsize>(size))) {
    throw ReadError("it ends in the middle of a packet");
  }
  return packet;
}

// One process's packets, which share interned strings.
class Sequence {
 public:
  void readInterned(pbf_reader data) {
    while (data.next()) {
      if (data.wire_type() != pbf_wire_type::length_delimited || data.tag() >= tables_.size()) {
        data.skip();
        continue;
      }
      auto& table = tables_.at(data.tag());
      pbf_reader entry = data.get_message();
      const uint64_t iid = entry.next(kIid, pbf_wire_type::varint) ? entry.get_uint64() : 0;
      if (entry.next(kText, pbf_wire_type::length_delimited)) table[iid] = entry.get_string();
    }
  }

  // The event, once it is whole. The writer puts a slice's end directly after its beginning.
  std::optional<Event> readEvent(pbf_reader message, uint64_t timestamp) {
    Event event{.start = timestamp};
    uint64_t type = 0;
    while (message.next()) {
      const uint32_t key = message.tag_and_type();
      if (key == number(kType)) {
        type = message.get_uint64();
      } else if (key == number(kCategoryIid)) {
        event.category = text(kCategories, message.get_uint64());
      } else if (key == number(kNameIid)) {
        event.name = text(kEventNames, message.get_uint64());
      } else if (key == nested(kAnnotation)) {
        event.arguments.push_back(readArgument(message.get_message()));
      } else {
        message.skip();
      }
    }
    if (type == kSliceBegin) {
      open_ = std::move(event);
      return std::nullopt;
    }
    if (type != kSliceEnd) return event;
    if (!open_ || timestamp < open_->start) throw ReadError("a slice ends before it begins");
    open_->end = timestamp;
    return std::exchange(open_, std::nullopt);
  }

 private:
  Argument readArgument(pbf_reader message) const {
    Argument argument;
    while (message.next()) {
      const uint32_t key = message.tag_and_type();
      if (key == number(kAnnotationNameIid)) {
        argument.name = text(kAnnotationNames, message.get_uint64());
      } else if (key == number(kUintValue)) {
        argument.value = message.get_uint64();
      } else if (key == nested(kStringValue)) {
        argument.value = message.get_string();
      } else {
        message.skip();
      }
    }
    return argument;
  }

  std::string_view text(uint32_t table, uint64_t iid) const {
    const auto found = tables_.at(table).find(iid);
    if (found == tables_.at(table).end()) throw ReadError("an event refers to a missing name");
    return found->second;
  }

  std::array<std::unordered_map<uint64_t, std::string>, 4> tables_;
  std::optional<Event> open_;
};

struct PacketFields {
  uint32_t sequence = 0;
  uint32_t flags = 0;
  uint64_t timestamp = 0;
  std::optional<pbf_reader> interned;
  std::optional<pbf_reader> event;
};

PacketFields splitPacket(const std::string& bytes) {
  PacketFields fields;
  for (pbf_reader packet(bytes); packet.next();) {
    const uint32_t key = packet.tag_and_type();
    if (key == number(kSequenceId)) {
      fields.sequence = packet.get_uint32();
    } else if (key == number(kSequenceFlags)) {
      fields.flags = packet.get_uint32();
    } else if (key == number(kTimestamp)) {
      fields.timestamp = packet.get_uint64();
    } else if (key == nested(kInternedData)) {
      fields.interned = packet.get_message();
    } else if (key == nested(kTrackEvent)) {
      fields.event = packet.get_message();
    } else {
      packet.skip();
    }
  }
  return fields;
}

void checkVersion(const Event& first) {
  if (first.name != kTraceBegan) throw ReadError("tracecup did not write it");
  if (first.argument<uint64_t>("format_version") > kFormatVersion) {
    throw ReadError("a later version of tracecup wrote it");
  }
}

}  // namespace

void readTrace(const std::string& path,
               const std::function<void(uint32_t processId, const Event&)>& visit) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw ReadError("cannot open " + path);
  std::map<uint32_t, Sequence> sequences;
  uint64_t events = 0;
  const auto damage = [&](const char* cause) {
    return ReadError("cannot read " + path + " beyond event " + std::to_string(events) + ": " +
                     cause);
  };
  try {
    while (const auto bytes = nextPacket(file)) {
      const PacketFields packet = splitPacket(*bytes);
      Sequence& sequence = sequences[packet.sequence];
      if ((packet.flags & kStateCleared) != 0) sequence = {};
      if (packet.interned) sequence.readInterned(*packet.interned);
      const auto event =
          packet.event ? sequence.readEvent(*packet.event, packet.timestamp) : std::nullopt;
      if (!event) continue;
      if (events == 0) checkVersion(*event);
      ++events;
      visit(packet.sequence - 1, *event);
    }
  } catch (const ReadError& error) {
    throw damage(error.what());
  } catch (const protozero::exception&) {
    throw damage("a packet is damaged");
  }
}

}  // namespace tracecup::trace
