#include "sources/stacks/native_reader.h"

#include <link.h>
#include <unwind.h>

#include <algorithm>
#include <filesystem>
#include <ranges>

#include "base/interned.h"
#include "base/mappings.h"
#include "patch/shared_object.h"
#include "sources/stacks/python/interpreter.h"

namespace tracecup::stacks {
namespace {

// A deeper stack loses its outer frames.
constexpr size_t kMostFrames = 256;
constexpr size_t kMostPaths = size_t{1} << 18U;

// The loader has no name for the program, and may have one from a folder that has since been left.
std::filesystem::path pathOfModule(const char* name, uintptr_t address) {
  if (*name == '\0') return "/proc/self/exe";
  if (*name == '/') return name;
  std::filesystem::path path;
  forEachMapping([&](const Mapping& mapping) {
    if (mapping.start <= address && address < mapping.end) path = mapping.path;
  });
  return path;
}

// Without a file if it is in no module.
TracecupFrame frameAt(uintptr_t address) {
  TracecupFrame frame{.kind = TRACECUP_FRAME_NATIVE, .place = address};
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t /*size*/, void* data) {
        auto& found = *static_cast<TracecupFrame*>(data);
        if (!patch::SharedObject(*info).contains(reinterpret_cast<void*>(found.place))) return 0;
        found.place -= info->dlpi_addr;
        found.file = info->dlpi_name;
        return 1;
      },
      &frame);
  if (frame.file == nullptr) return frame;
  // The program's own code is running in it, so it stays loaded.
  std::error_code error;
  const auto path = std::filesystem::canonical(pathOfModule(frame.file, address), error);
  frame.file = intern(error ? frame.file : path.c_str());
  return frame;
}

}  // namespace

std::vector<NativeReader::Return> NativeReader::unwind(uintptr_t above) {
  struct Walk {
    uintptr_t above;
    std::vector<Return> returns;
  } walk{above, {}};
  walk.returns.reserve(kMostFrames);
  _Unwind_Backtrace(
      [](_Unwind_Context* context, void* data) {
        auto& [least, returns] = *static_cast<Walk*>(data);
        const uintptr_t address = _Unwind_GetIP(context);
        const uintptr_t frame = _Unwind_GetCFA(context);
        const auto* place = reinterpret_cast<const uintptr_t*>(frame) - 1;
        if (address != 0 && frame > least)
          returns.push_back({address, *place == address ? place : nullptr});
        return returns.size() < kMostFrames ? _URC_NO_REASON : _URC_END_OF_STACK;
      },
      &walk);
  return std::move(walk.returns);
}

uint32_t NativeReader::follow(uint32_t path, uintptr_t address) {
  Path& from = paths_[path];
  if (from.lastAddress != address) {
    const auto found = ways_.find(mix(path + 1, address));
    if (found == ways_.end()) return 0;
    from.lastAddress = address;
    from.lastPath = found->second;
  }
  return from.lastPath;
}

void NativeReader::remember(uintptr_t start, const std::vector<Return>& returns, StackId base,
                            StackId stack) {
  if (std::ranges::count(returns, nullptr, &Return::place) != 0) return;
  uint32_t path = 0;
  const auto extend = [&](uintptr_t address) {
    paths_.emplace_back();
    const auto [way, isNew] = ways_.try_emplace(mix(path + 1, address), paths_.size() - 1);
    if (!isNew) paths_.pop_back();
    path = way->second;
  };
  extend(start);
  for (const auto& [address, place] : returns) {
    paths_[path].next = place;
    extend(address);
  }
  paths_[path] = {.base = base, .stack = stack};
}

StackId NativeReader::name(const std::vector<Return>& returns, StackId base) {
  const auto frameOfCode = [&](uintptr_t address) {
    const TracecupFrame* known = frames_.find(address);
    return known != nullptr ? *known : frames_.add(address, frameAt(address));
  };
  const char* own = frameOfCode(reinterpret_cast<uintptr_t>(&frameAt)).file;
  const python::Interpreter* python = base != 0 ? python::interpreter() : nullptr;
  const char* interpreter =
      python != nullptr ? frameOfCode(reinterpret_cast<uintptr_t>(python->isFinalizing)).file : "";
  std::vector<TracecupFrame> frames;
  for (const Return& each : returns) {
    // The call is before the address that it returns to.
    const TracecupFrame frame = frameOfCode(each.address - 1);
    if (frame.file == interpreter) break;
    if (frame.file != nullptr && frame.file != own) frames.push_back(frame);
  }
  for (TracecupFrame& frame : frames | std::views::reverse) {
    frame.caller = base;
    base = push(frame);
    if (base == 0) break;
  }
  return base;
}

StackId NativeReader::read(StackId base) {
  if (const uint64_t now = addressEpoch();
      paths_.empty() || now != epoch_ || paths_.size() > kMostPaths) {
    paths_.assign(1, {});
    ways_ = {};
    epoch_ = now;
  }
  const auto start = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
  uint32_t path = follow(0, start);
  while (path != 0 && paths_[path].next != nullptr) path = follow(path, *paths_[path].next);
  if (path != 0 && paths_[path].base == base) return paths_[path].stack;

  const std::vector<Return> returns = unwind(start);
  const StackId stack = name(returns, base);
  remember(start, returns, base, stack);
  return stack;
}

}  // namespace tracecup::stacks
