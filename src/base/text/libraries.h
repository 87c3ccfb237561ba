// NVIDIA's libraries that put an NVTX range around each of their calls.
#pragma once

#include <strings.h>

#include <array>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>

namespace tracecup {

inline constexpr std::array<std::string_view, 5> kLibraries{"cuBLAS", "cuDNN", "cuSOLVER",
                                                            "cuSPARSE", "NCCL"};

// The one whose domain this is, or nothing.
inline std::string_view libraryOfDomain(std::string_view domain) {
  constexpr std::array<std::string_view, 8> kParts{"", "Lt", "Xt", "Mp", "Dn", "Sp", "Mg", "Rf"};
  const auto isSame = [](std::string_view a, std::string_view b) {
    return a.size() == b.size() && strncasecmp(a.data(), b.data(), a.size()) == 0;
  };
  for (const std::string_view library : kLibraries) {
    if (!isSame(domain.substr(0, library.size()), library)) continue;
    for (const std::string_view part : kParts) {
      if (isSame(domain.substr(library.size()), part)) return library;
    }
  }
  return {};
}

// How members of the decoded payloads of NCCL's calls begin. The last is tracecup's own.
namespace nccl_key {
inline constexpr std::string_view kCommunicator = R"("NCCL communicator ID":)";
inline constexpr std::string_view kBytes = R"("Message size [bytes]":)";
inline constexpr std::string_view kSequence = R"("Sequence number":)";
}  // namespace nccl_key

inline std::optional<uint64_t> numberInPayloads(std::string_view json, std::string_view key) {
  const size_t found = json.find(key);
  uint64_t number = 0;
  if (found == std::string_view::npos ||
      std::from_chars(json.begin() + found + key.size(), json.end(), number).ec != std::errc())
    return std::nullopt;
  return number;
}

}  // namespace tracecup
