// A module is PTX text, of which only names, .maxnreg and the sizes of byte arrays are read. A
// cubin or a fat binary has whichever kernel is asked for. A library is a module too, and its
// kernels are functions under another type of handle.
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <set>
#include <sstream>

#include "sim.h"

using namespace sim;

namespace {

std::set<const void*>& libraryKernels() {
  static auto* const kKernels = new std::set<const void*>;
  return *kKernels;
}

// Reads the rest of a declaration such as ".global .align 4 .b8 name[16];".
void addVariable(std::istream& text, CUmod_st& module) {
  std::string line;
  std::getline(text, line, '[');
  CUmod_st::Variable& variable = module.variables[line.substr(line.rfind(' ') + 1)];
  text >> variable.bytes;
  variable.managed = line.find(".managed") != std::string::npos;
}

CUfunction addFunction(const std::string& name, CUmodule module) {
  constexpr std::string_view kFootprint = "tracecup_footprint_";
  int registers = module->isBinary ? kRegistersInBinary : 16;
  if (name.starts_with(kFootprint)) std::istringstream(name.substr(kFootprint.size())) >> registers;
  CUfunction function = module->functions[name] = state().functions.add(
      {.name = name,
       .attributes = {{CU_FUNC_ATTRIBUTE_NUM_REGS, registers},
                      {CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, kDefaultSharedMemory},
                      {CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, -1}},
       .module = module});
  if (module->context == nullptr) libraryKernels().insert(function);
  return function;
}

// Reads the rest of a declaration such as ".shared .b8 name[16];".
void addSharedArray(std::istream& text, CUfunc_st& function) {
  std::string line;
  std::getline(text, line, ';');
  int bytes = 0;
  std::istringstream(line.substr(line.find('[') + 1)) >> bytes;
  function.attributes[CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES] += bytes;
  function.attributes[CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES] -= bytes;
}

void setAttribute(CUfunc_st& function, CUfunction_attribute attribute, int value, CUdevice device) {
  if (attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES) {
    const int most = state().multiprocessors.at(device).mostSharedMemoryPerBlock();
    require(value >= 0 && value <= most - function.attributes[CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES]);
  }
  if (attribute == CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT)
    require(value >= -1 && value <= 100);
  function.attributes[attribute] = value;
}

CUmodule load(const void* image, CUcontext context) {
  require(image != nullptr);
  const std::string_view start(static_cast<const char*>(image));
  const bool isBinary = start.starts_with("\177ELF") || start.starts_with("\x50\xED\x55\xBA");
  require(isBinary || start.find(".version") != std::string_view::npos, CUDA_ERROR_INVALID_IMAGE);
  CUmodule module = state().modules.add({context, isBinary});
  std::istringstream text{std::string(isBinary ? "" : start)};
  CUfunction last = nullptr;
  for (std::string word; text >> word;) {
    if (word == ".global" || word == ".const") addVariable(text, *module);
    if (word == ".entry" && text >> word)
      last = addFunction(word.substr(0, word.find('(')), module);
    if (last == nullptr) continue;
    if (word == ".maxnreg") text >> last->attributes[CU_FUNC_ATTRIBUTE_NUM_REGS];
    if (word == ".shared") addSharedArray(text, *last);
  }
  return module;
}

CUmodule loadFile(const char* path, CUcontext context) {
  std::ifstream file(path, std::ios::binary);
  require(file.good(), CUDA_ERROR_FILE_NOT_FOUND);
  return load(std::string(std::istreambuf_iterator<char>(file), {}).c_str(), context);
}

CUresult getVariable(CUdeviceptr* address, size_t* bytes, const void* owner, const char* name,
                     const char* function = __builtin_FUNCTION()) {
  const auto find = [&] {
    auto& variables = state().modules[static_cast<const CUmod_st*>(owner)].variables;
    require(variables.contains(name), CUDA_ERROR_NOT_FOUND);
    CUmod_st::Variable& variable = variables[name];
    CUdeviceptr& here = variable.byContextId[currentContext().id];
    if (here == 0) {
      here = allocate(variable.bytes, CU_MEMORYTYPE_DEVICE, variable.managed);
      std::memset(reinterpret_cast<void*>(here), 0, variable.bytes);
    }
    if (bytes != nullptr) *bytes = variable.bytes;
    return here;
  };
  return answer(address, find, function);
}

void unload(CUmodule module) {
  for (const auto& [name, function] : state().modules[module].functions) {
    libraryKernels().erase(function);
    state().functions.remove(function);
  }
  state().modules.remove(module);
}

CUfunction find(CUmodule module, const char* name) {
  const auto& functions = state().modules[module].functions;
  if (module->isBinary && !functions.contains(name)) return addFunction(name, module);
  require(functions.contains(name), CUDA_ERROR_NOT_FOUND);
  return functions.at(name);
}

CUfunc_st& asFunction(CUfunction handle) {
  require(!libraryKernels().contains(handle), CUDA_ERROR_INVALID_HANDLE);
  return state().functions[handle];
}

CUfunc_st& asKernel(CUkernel handle) {
  require(libraryKernels().contains(handle), CUDA_ERROR_INVALID_HANDLE);
  return state().functions[reinterpret_cast<CUfunction>(handle)];
}

}  // namespace

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return answer(module, [&] {
    // As on the real driver, this waits for running kernels and holds up every other call.
    while (now() < currentContext().busyUntil + kEndLatency) {
    }
    return load(image, &currentContext());
  });
}

CUresult cuModuleLoad(CUmodule* module, const char* path) {
  return answer(module, [&] { return loadFile(path, &currentContext()); });
}

CUresult cuModuleGetLoadingMode(CUmoduleLoadingMode* mode) {
  const char* chosen = secure_getenv("CUDA_MODULE_LOADING");
  const bool isEager = chosen != nullptr && chosen == std::string("EAGER");
  return answer(mode, [&] { return isEager ? CU_MODULE_EAGER_LOADING : CU_MODULE_LAZY_LOADING; });
}

CUresult cuModuleGetGlobal(CUdeviceptr* address, size_t* bytes, CUmodule module, const char* name) {
  return getVariable(address, bytes, module, name);
}

CUresult cuLibraryGetGlobal(CUdeviceptr* address, size_t* bytes, CUlibrary library,
                            const char* name) {
  return getVariable(address, bytes, library, name);
}

CUresult cuLibraryGetModule(CUmodule* module, CUlibrary library) {
  return answer(module, [&] {
    state().modules[reinterpret_cast<CUmodule>(library)];
    return state().modules.add({&currentContext()});
  });
}

CUresult cuKernelGetLibrary(CUlibrary* library, CUkernel kernel) {
  return answer(library, [&] { return reinterpret_cast<CUlibrary>(asKernel(kernel).module); });
}

// A kernel that takes the place of an unloaded one gets that one's handle, as it may on a GPU.
CUresult cuKernelGetFunction(CUfunction* function, CUkernel kernel) {
  static auto* const kHandles = new std::map<std::pair<uint64_t, std::string>, CUfunction>;
  return answer(function, [&] {
    CUfunction& handle = (*kHandles)[{currentContext().id, asKernel(kernel).name}];
    if (handle == nullptr) {
      handle = state().functions.add(asKernel(kernel));
      handle->module = state().modules.add({&currentContext()});
    }
    return handle;
  });
}

CUresult cuFuncGetModule(CUmodule* module, CUfunction function) {
  return answer(module, [&] { return asFunction(function).module; });
}

CUresult cuModuleUnload(CUmodule module) {
  return call([&] { unload(module); });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return answer(function, [&] { return find(module, name); });
}

CUresult cuLibraryLoadData(CUlibrary* library, const void* image, CUjit_option* /*jitOptions*/,
                           void** /*jitValues*/, unsigned /*jitCount*/,
                           CUlibraryOption* /*options*/, void** /*values*/, unsigned /*count*/) {
  return answer(library, [&] { return reinterpret_cast<CUlibrary>(load(image, nullptr)); });
}

CUresult cuLibraryUnload(CUlibrary library) {
  return call([&] { unload(reinterpret_cast<CUmodule>(library)); });
}

CUresult cuLibraryGetKernel(CUkernel* kernel, CUlibrary library, const char* name) {
  return answer(kernel, [&] {
    return reinterpret_cast<CUkernel>(find(reinterpret_cast<CUmodule>(library), name));
  });
}

CUresult cuFuncGetName(const char** name, CUfunction function) {
  return answer(name, [&] { return asFunction(function).name.c_str(); });
}

// Only the demo's kernels and those of kernels.h are described.
CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t* offset, size_t* size) {
  return answer(size, [&] {
    const std::string& name = asFunction(function).name;
    require(index < 2 && (name == "spin" || name == "increment" || name == "overlapping" ||
                          name.ends_with("_spin")));
    *offset = index * sizeof(uint64_t);
    return name == "increment" && index == 1 ? sizeof(uint32_t) : sizeof(uint64_t);
  });
}

CUresult cuKernelGetName(const char** name, CUkernel kernel) {
  return answer(name, [&] { return asKernel(kernel).name.c_str(); });
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction function) {
  return answer(value, [&] { return asFunction(function).attributes[attribute]; });
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  return call(
      [&] { setAttribute(asFunction(function), attribute, value, currentContext().device); });
}

CUresult cuKernelSetAttribute(CUfunction_attribute attribute, int value, CUkernel kernel,
                              CUdevice device) {
  return call([&] {
    require(device >= 0 && device < kDevices, CUDA_ERROR_INVALID_DEVICE);
    setAttribute(asKernel(kernel), attribute, value, device);
  });
}

CUresult cuKernelGetAttribute(int* value, CUfunction_attribute attribute, CUkernel kernel,
                              CUdevice /*device*/) {
  return answer(value, [&] { return asKernel(kernel).attributes[attribute]; });
}
