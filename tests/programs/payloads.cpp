// Marks and ranges with each form of NVTX's structured payloads.
#include <nvtx3/nvToolsExt.h>
#include <nvtx3/nvToolsExtPayload.h>

#include <array>
#include <cmath>
#include <cstddef>
#include <thread>
#include <vector>

namespace {

using Entries = std::vector<nvtxPayloadSchemaEntry_t>;

const char* domainName = "lib";

nvtxDomainHandle_t domain() {
  static nvtxDomainHandle_t handle = nvtxDomainCreateA(domainName);
  return handle;
}

uint64_t schemaOf(const Entries& entries, uint64_t form = NVTX_PAYLOAD_SCHEMA_TYPE_STATIC,
                  size_t packing = 0) {
  const nvtxPayloadSchemaAttr_t schema{.fieldMask = NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_TYPE |
                                                    NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_ENTRIES |
                                                    NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_NUM_ENTRIES |
                                                    NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_ALIGNMENT,
                                       .type = form,
                                       .entries = entries.data(),
                                       .numEntries = entries.size(),
                                       .packAlign = packing};
  return nvtxPayloadSchemaRegister(domain(), &schema);
}

uint64_t enumOf(const std::vector<nvtxPayloadEnum_t>& entries, uint64_t id = 0) {
  const nvtxPayloadEnumAttr_t given{.fieldMask = NVTX_PAYLOAD_ENUM_ATTR_FIELD_SCHEMA_ID,
                                    .entries = entries.data(),
                                    .numEntries = entries.size(),
                                    .sizeOfEnum = 4,
                                    .schemaId = id};
  return nvtxPayloadEnumRegister(domain(), &given);
}

nvtxEventAttributes_t named(const char* name) {
  return {.version = NVTX_VERSION,
          .size = sizeof(nvtxEventAttributes_t),
          .messageType = NVTX_MESSAGE_TYPE_ASCII,
          .message = {name}};
}

void attach(const nvtxPayloadData_t& blob, nvtxEventAttributes_t& attributes) {
  attributes.payloadType = NVTX_PAYLOAD_TYPE_EXT;
  attributes.reserved0 = 1;
  attributes.payload.ullValue = reinterpret_cast<uintptr_t>(&blob);
}

template <typename Value>
void mark(const char* name, uint64_t schema, const Value& value) {
  const nvtxPayloadData_t blob{schema, sizeof value, &value};
  nvtxEventAttributes_t attributes = named(name);
  attach(blob, attributes);
  nvtxDomainMarkEx(domain(), &attributes);
}

void markStructs() {
  const struct {
    int8_t small = -3;
    double ratio = 0.5;
    float infinite = INFINITY;
    uint16_t half = 0xC100;
    std::array<int16_t, 3> shape{1, -2, 3};
    std::array<char, 6> inlined{"é\"\xFF"};
    const char* pointed = "far";
    nvtxStringHandle_t registered = nvtxDomainRegisterStringA(domain(), "known");
    uint32_t hidden = 9;
    uint32_t flags = 5;
  } all;
  mark("all",
       schemaOf({{0, NVTX_PAYLOAD_ENTRY_TYPE_INT8, "small"},
                 {0, NVTX_PAYLOAD_ENTRY_TYPE_DOUBLE, "ratio"},
                 {0, NVTX_PAYLOAD_ENTRY_TYPE_FLOAT, "infinite"},
                 {0, NVTX_PAYLOAD_ENTRY_TYPE_FLOAT16, "half"},
                 {NVTX_PAYLOAD_ENTRY_FLAG_ARRAY_FIXED_SIZE,
                  NVTX_PAYLOAD_ENTRY_TYPE_INT16,
                  "shape",
                  {},
                  3},
                 {0, NVTX_PAYLOAD_ENTRY_TYPE_CSTRING, "inlined", {}, 6},
                 {0, NVTX_PAYLOAD_ENTRY_TYPE_CSTRING, "pointed"},
                 {0, NVTX_PAYLOAD_ENTRY_TYPE_NVTX_REGISTERED_STRING_HANDLE, "registered"},
                 {NVTX_PAYLOAD_ENTRY_FLAG_HIDE, NVTX_PAYLOAD_ENTRY_TYPE_UINT32, "hidden"},
                 {0, enumOf({{"read", 1, 1}, {"write", 2, 1}, {"sync", 4, 1}}), "flags"}}),
       all);

  const uint64_t pair =
      schemaOf({{0, NVTX_PAYLOAD_ENTRY_TYPE_UINT8, "a"}, {0, NVTX_PAYLOAD_ENTRY_TYPE_UINT16, "b"}},
               NVTX_PAYLOAD_SCHEMA_TYPE_STATIC, 1);
  const uint64_t either = schemaOf(
      {{0, NVTX_PAYLOAD_ENTRY_TYPE_INT8, "signed"}, {0, NVTX_PAYLOAD_ENTRY_TYPE_UINT8, "unsigned"}},
      NVTX_PAYLOAD_SCHEMA_TYPE_UNION);
  const uint64_t dynamic = schemaOf(
      {{0, NVTX_PAYLOAD_ENTRY_TYPE_UINT8, "count"},
       {NVTX_PAYLOAD_ENTRY_FLAG_ARRAY_LENGTH_INDEX, pair, "pairs", {}, 0},
       {NVTX_PAYLOAD_ENTRY_FLAG_ARRAY_ZERO_TERMINATED, NVTX_PAYLOAD_ENTRY_TYPE_CSTRING, "text"},
       {0, NVTX_PAYLOAD_ENTRY_TYPE_UINT8, "which"},
       {0, either, "either", {}, 3}},
      NVTX_PAYLOAD_SCHEMA_TYPE_DYNAMIC);
  mark("dynamic", dynamic, std::array<uint8_t, 12>{2, 1, 2, 0, 3, 0, 1, 'o', 'k', 0, 1, 255});
  mark("cut short", dynamic, std::array<uint8_t, 4>{200, 1, 2, 0});
  // The first entry's type is never registered, and the last one's only after the schema.
  constexpr uint64_t kLate = NVTX_PAYLOAD_SCHEMA_ID_STATIC_START + 1;
  const uint64_t early = schemaOf({{0, kLate + 1, "unknown"},
                                   {0, NVTX_PAYLOAD_ENTRY_TYPE_UINT32, "unplaced"},
                                   {0, NVTX_PAYLOAD_ENTRY_TYPE_UINT32, "placed", {}, 0, 8},
                                   {0, kLate, "late"}});
  enumOf({{"three", 3}}, kLate);
  mark("early", early, std::array<uint32_t, 4>{0, 1, 2, 3});
  mark("plain", NVTX_PAYLOAD_ENTRY_TYPE_UINT32, std::array<uint32_t, 2>{7, 8});
  mark("long", NVTX_PAYLOAD_ENTRY_TYPE_UINT8, std::array<uint8_t, 4000>{});
  mark("too long", NVTX_PAYLOAD_ENTRY_TYPE_UINT8, std::array<uint8_t, 5000>{});
}

void markOddOnes() {
  // Untraced, nothing follows these.
  const uint64_t pointers =
      schemaOf({{0, NVTX_PAYLOAD_ENTRY_TYPE_CSTRING, "text"},
                {NVTX_PAYLOAD_ENTRY_FLAG_POINTER | NVTX_PAYLOAD_ENTRY_FLAG_DEEP_COPY,
                 NVTX_PAYLOAD_ENTRY_TYPE_INT, "deep"},
                {0, NVTX_PAYLOAD_ENTRY_TYPE_NVTX_REGISTERED_STRING_HANDLE, "text"}});
  mark("wild", pointers, std::array<uint64_t, 3>{16, 32, 48});
  const uint64_t counted =
      schemaOf({{0, NVTX_PAYLOAD_ENTRY_TYPE_INT, "count"},
                {NVTX_PAYLOAD_ENTRY_FLAG_ARRAY_LENGTH_INDEX, NVTX_PAYLOAD_ENTRY_TYPE_INT, "items"}},
               NVTX_PAYLOAD_SCHEMA_TYPE_DYNAMIC);
  mark("negative", counted, -1);

  const std::array<int, 2> sides{2, 3};
  const std::array<uint8_t, 6> cells{1, 2, 3, 4, 5, 6};
  const std::array<nvtxPayloadData_t, 3> blobs{
      {{NVTX_PAYLOAD_ENTRY_TYPE_INT, sizeof sides, sides.data()},
       {schemaOf({{NVTX_PAYLOAD_ENTRY_FLAG_ARRAY_LENGTH_PAYLOAD_INDEX,
                   NVTX_PAYLOAD_ENTRY_TYPE_UINT8, "cells"}},
                 NVTX_PAYLOAD_SCHEMA_TYPE_DYNAMIC),
        cells.size(), cells.data()},
       {NVTX_PAYLOAD_ENTRY_TYPE_UINT8, 1, &cells[5]}}};
  const nvtxEventAttributes_t attributes = named("several");
  nvtxDomainRangePushEx(domain(), &attributes);
  nvtxRangePopPayload(domain(), blobs.data(), blobs.size());
}

void annotateRanges() {
  // As NCCL does, whose communicator exists only when the range ends.
  struct Collective {
    uint64_t communicator;
    size_t bytes;
    uint32_t operation;
  };
  const Collective call{UINT64_MAX, 4096, 1};
  const nvtxPayloadData_t blob{
      schemaOf({{0, NVTX_PAYLOAD_ENTRY_TYPE_UINT64, "Communicator"},
                {0, NVTX_PAYLOAD_ENTRY_TYPE_SIZE, "Bytes", {}, 0, offsetof(Collective, bytes)},
                {0, enumOf({{"Sum", 0}, {"Product", 1}}), "Operation"}}),
      sizeof call, &call};
  const nvtxEventAttributes_t attributes = named("allReduce");
  nvtxDomainRangePushEx(domain(), &attributes);
  nvtxRangePopPayload(domain(), &blob, 1);

  const struct {
    const char* message = "named by its payload";
    int step = 4;
  } first;
  const nvtxPayloadData_t start{
      schemaOf({{NVTX_PAYLOAD_ENTRY_FLAG_EVENT_MESSAGE, NVTX_PAYLOAD_ENTRY_TYPE_CSTRING},
                {0, NVTX_PAYLOAD_ENTRY_TYPE_INT, "Bytes"}}),
      sizeof first, &first};
  nvtxRangeId_t id = 0;
  // The end is delivered first, as its thread has the older ring.
  std::thread([&] { id = nvtxRangeStartPayload(domain(), &start, 1); }).join();
  nvtxRangeEndPayload(domain(), id, &blob, 1);
}

void callAsNccl(const char* name, uint64_t communicator, size_t bytes) {
  static const uint64_t kSchema =
      schemaOf({{0, NVTX_PAYLOAD_ENTRY_TYPE_UINT64, "NCCL communicator ID"},
                {0, NVTX_PAYLOAD_ENTRY_TYPE_SIZE, "Message size [bytes]"}});
  const std::array<uint64_t, 2> call{communicator, bytes};
  const nvtxPayloadData_t blob{kSchema, sizeof call, &call};
  nvtxEventAttributes_t attributes = named(name);
  attach(blob, attributes);
  nvtxDomainRangePushEx(domain(), &attributes);
  nvtxDomainRangePop(domain());
}

void annotateAsNccl() {
  domainName = "NCCL";
  callAsNccl("ncclAllReduce", 7, 1);
  nvtxRangePushA("late");
  callAsNccl("ncclAllReduce", 7, 4096);
  callAsNccl("ncclSend", 7, 8);
  callAsNccl("ncclBroadcast", 9, 16);
  callAsNccl("ncclAllGather", 7, 64);
  nvtxRangePop();
}

}  // namespace

// With any argument, it annotates as NCCL does.
int main(int argc, char** /*argv*/) {
  if (argc > 1) return annotateAsNccl(), 0;
  markStructs();
  markOddOnes();
  annotateRanges();
}
