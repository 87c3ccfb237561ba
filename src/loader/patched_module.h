#pragma once

#include <deque>
#include <map>
#include <span>
#include <string>
#include <vector>

#include <functional>
#include "dispatch/site.h"
#include "loader/runtime_symbols.h"
#include "patch/install.h"

namespace tracecup::loader {

// The patches in one module. Use it only inside patch::withModulesPinned.
class PatchedModule {
 public:
  explicit PatchedModule(const patch::SharedObject& module);
  ~PatchedModule();
  PatchedModule(const PatchedModule&) = delete;
  PatchedModule& operator=(const PatchedModule&) = delete;

  // False for another module, or for the same file after it has been unloaded and loaded again.
  bool describes(const patch::SharedObject& module) const;

  // Patches those that are not patched yet, with a diagnostic for any that cannot be. Returns
  // false if none of them could be. `describe` fills in what each one's site does.
  bool wrap(std::span<const Match> matches, const std::function<void(dispatch::Site&)>& describe);

  // Has `observe` run before each of the functions. One that cannot be patched is left.
  void precede(const patch::Functions& functions, void (*observe)());

  // An address that runs the function at `entry` as it was.
  void* original(uint8_t* entry) const;

 private:
  void reportRefusals(std::span<const patch::Hook> hooks) const;

  uintptr_t base_;
  std::string path_;
  std::string name_;
  std::map<uint8_t*, dispatch::Site> sites_;
  std::vector<patch::Stubs> stubs_;
  // An entry point that starts with a jump only because we patched it.
  const uint8_t* patchedEntry_ = nullptr;
};

}  // namespace tracecup::loader
