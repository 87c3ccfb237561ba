#include "trace/stacks.h"

#include <algorithm>
#include <charconv>
#include <utility>

#include "trace/names.h"

namespace tracecup::trace {
namespace {

// A damaged trace may have a circle.
constexpr size_t kDeepestStack = 4096;

// Whose code a frame is. The site is the innermost of the first sort that the stack has.
enum class Owner : uint8_t { kUser, kPackage, kFramework, kNobody };

template <size_t Size>
bool hasAny(std::string_view text, const std::array<std::string_view, Size>& parts) {
  return std::ranges::any_of(parts, [&](auto part) { return text.find(part) != text.npos; });
}

Owner ownerOfPython(std::string_view file) {
  static constexpr auto kInstalled = words("/site-packages/", "/dist-packages/");
  static constexpr auto kFrameworks = words("/torch/", "/jax/", "/jaxlib/", "/triton/", "/cupy/",
                                            "/numba/", "/numba_cuda/", "/cuda/", "/tensorflow/");
  if (hasAny(file, kInstalled))
    return hasAny(file.substr(file.rfind("-packages/")), kFrameworks) ? Owner::kFramework
                                                                      : Owner::kPackage;
  // The standard library, generated code, and PyTorch in a checkout of its own.
  static constexpr auto kOthers =
      words("/lib/python3", "/lib64/python3", "<frozen ", "<eval_with_key>", "/torchinductor_",
            "/torch_compile_cache/", "/torch/nn/", "/torch/autograd/", "/torch/_", "/torch/cuda/",
            "/torch/utils/", "/torch/optim/", "/torch/distributed/", "/torch/functional.py");
  return hasAny(file, kOthers) ? Owner::kFramework : Owner::kUser;
}

// PREFIX/bin/NAME only calls the main() of a package that is installed under the same prefix.
bool isCommandOf(std::string_view file, std::string_view packageFile) {
  const std::string_view folder = file.substr(0, file.rfind('/') + 1);
  if (!folder.ends_with("/bin/") || file.ends_with(".py")) return false;
  const std::string_view prefix = folder.substr(0, folder.size() - 4);
  return packageFile.starts_with(prefix) && packageFile.substr(prefix.size()).starts_with("lib");
}

bool isLaunchStub(const StackFrame& frame) {
  return frame.function.find("__device_stub_") != std::string::npos ||
         frame.file.ends_with(".stub.c");
}

Owner ownerOfNative(const StackFrame& frame) {
  static constexpr auto kSystemModules =
      words("/usr/lib", "/lib/x86_64", "/lib/aarch64", "/lib64/", "-packages/", "/libcu",
            "/libnccl", "/libstdc++", "/libc.so");
  static constexpr auto kSystemSources =
      words("/usr/include/", "/usr/lib/", "/include/c++/", "/include/crt/", "/cuda_runtime",
            "/include/cccl/", "/include/thrust/", "/include/cub/", "/include/cuda/", "-packages/");
  if (hasAny(frame.module, kSystemModules) || hasAny(frame.file, kSystemSources) ||
      isLaunchStub(frame))
    return Owner::kFramework;
  if (!frame.file.empty()) return Owner::kUser;
  // A static runtime is part of the program's own file.
  const std::string_view name = frame.function;
  const bool isRuntime = name.starts_with("cuda") || name.starts_with("__cuda") ||
                         name.starts_with("libcudart") || name == "_start";
  return isRuntime ? Owner::kFramework : Owner::kPackage;
}

Owner ownerOf(const StackFrame& frame) {
  if (frame.kind == FrameKind::kLibrary) return Owner::kNobody;
  return frame.kind == FrameKind::kPython ? ownerOfPython(frame.file) : ownerOfNative(frame);
}

}  // namespace

StackFrame StackFrame::of(const Event& event) {
  return {event.numbers[Number::kCaller], event.frameKind.value_or(FrameKind::kNative),
          std::string(event.name),        std::string(event.file),
          event.numbers[Number::kLine],   std::string(event.code),
          std::string(event.module),      std::string(event.moduleVersion),
          event.numbers[Number::kAddress]};
}

Event StackFrame::event(uint64_t stack, uint64_t time) const {
  Event event{.category = Category::kFrame,
              .name = function,
              .start = time,
              .frameKind = kind,
              .file = file,
              .code = code,
              .module = module,
              .moduleVersion = moduleVersion};
  event.numbers.set(Number::kStack, stack);
  if (caller != 0) event.numbers.set(Number::kCaller, caller);
  if (line != 0) event.numbers.set(Number::kLine, line);
  if (address != 0) event.numbers.set(Number::kAddress, address);
  return event;
}

std::string StackFrame::label() const {
  if (kind == FrameKind::kLibrary) return file + ":" + function;
  const std::string name =
      function.empty() ? "" : " in " + std::string(withoutLast(function, '(', ')'));
  if (!file.empty()) return file + ":" + std::to_string(line) + name;
  std::array<char, 16> digits{};
  char* end = std::to_chars(digits.begin(), digits.end(), address, 16).ptr;
  return module + "+0x" + std::string(digits.data(), end) + name;
}

StackFrame* Stacks::find(uint64_t stack) {
  const auto found = frames_.find(stack);
  return found != frames_.end() ? &found->second : nullptr;
}

std::vector<uint64_t> Stacks::chainOf(uint64_t stack) {
  std::vector<uint64_t> chain;
  for (const StackFrame* frame = find(stack); frame != nullptr && chain.size() < kDeepestStack;
       frame = find(stack)) {
    chain.push_back(std::exchange(stack, frame->caller));
  }
  return chain;
}

uint64_t Stacks::chooseSite(uint64_t stack) {
  uint64_t best = 0;
  Owner bestOwner = Owner::kNobody;
  bool callsStub = false;
  std::string_view lastPackage;
  for (const uint64_t each : chainOf(stack)) {
    const StackFrame& frame = *find(each);
    // nvcc gives each kernel a function of its name and line, which calls the stub.
    const bool isGenerated = callsStub || isCommandOf(frame.file, lastPackage);
    const Owner owner = isGenerated ? Owner::kFramework : ownerOf(frame);
    if (frame.file.find("-packages/") != std::string::npos) lastPackage = frame.file;
    callsStub = isLaunchStub(frame);
    if (owner < bestOwner) best = each;
    bestOwner = std::min(owner, bestOwner);
    if (owner == Owner::kUser) break;
  }
  return best;
}

const Stacks::Site& Stacks::siteOf(uint64_t stack) {
  const auto [entry, isNew] = sites_.try_emplace(stack);
  Site& site = entry->second;
  if (!isNew) return site;
  site.stack = chooseSite(stack);
  if (const StackFrame* frame = find(site.stack))
    site.text = frame->label() + (frame->code.empty() ? "" : ": ") + frame->code;
  if (const StackFrame* top = find(stack); top != nullptr && top->kind == FrameKind::kLibrary)
    site.libraryCall = top->label();
  return site;
}

}  // namespace tracecup::trace
