#pragma once

#include <deque>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "dispatch/site.h"
#include "loader/runtime_symbols.h"

namespace tracecup::intercept {

// The patches in one module. Use it only inside patch::withModulesPinned.
class PatchedModule {
 public:
  explicit PatchedModule(const patch::Module& module);
  ~PatchedModule();
  PatchedModule(const PatchedModule&) = delete;
  PatchedModule& operator=(const PatchedModule&) = delete;

  // False for another module, or for the same file after it has been unloaded and loaded again.
  bool describes(const patch::Module& module) const;

  // Patches those that are not patched yet, with a diagnostic for any that cannot be. Returns
  // false if none of them could be.
  bool wrap(std::span<const Match> matches, void* resolveStub = nullptr);

  // Has `observe` run before each of the functions. One that cannot be patched is left.
  void precede(const patch::Functions& functions, void (*observe)());

  // An address that runs the function at `entry` as it was.
  void* original(uint8_t* entry) const;

 private:
  void reportRefusals(std::span<const patch::Hook> hooks) const;

  uintptr_t base_;
  std::string path_;
  std::string name_;
  std::map<uint8_t*, Site> sites_;
  std::vector<patch::Stubs> stubs_;
  // An entry point that starts with a jump only because we patched it.
  const uint8_t* witness_ = nullptr;
};

}  // namespace tracecup::intercept
