// With DRIVER, a CUDA driver whose launches print whether their module has the probe. Without it, a program that loads
// each file that it is given, and launches its kernel through a link, through dlsym and through cuGetProcAddress.
#include <dlfcn.h>

#include <cstdint>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <iterator>
#include <string>

/// It is its own function too.
struct module {
  bool has_probe;
};

extern "C" {
int cuModuleLoadData(module** loaded, const char* image);
int cuModuleUnload(module* loaded);
int cuLaunchKernel(module* function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void*,
                   void**, void**);
int cuGetProcAddress_v2(const char* name, void** address, int version, std::uint64_t flags, int* found);
}

#ifdef DRIVER

extern "C" {
int cuCtxGetCurrent(void** context) { return *context = stdout, 0; }
int cuStreamIsCapturing(void* /*stream*/, int* status) { return *status = 0; }
int cuDeviceGetAttribute(int* value, int which, int /*device*/) { return *value = which == 75 ? 9 : 0, 0; }
int cuFuncGetName(const char** name, module* /*function*/) { return *name = "k", 0; }
int cuFuncGetModule(module** whole, module* function) { return *whole = function, 0; }
int cuModuleGetFunction(module** function, module* whole, const char* /*name*/) { return *function = whole, 0; }
int cuModuleLoadDataEx(module** loaded, const char* image) { return cuModuleLoadData(loaded, image); }
int cuModuleUnload(module* loaded) { return delete loaded, 0; }

int cuModuleLoadData(module** loaded, const char* image) {
  return *loaded = new module{std::strstr(image, "cutictoc_anchor") != nullptr}, 0;
}

int cuFuncGetAttribute(int* value, int which, module* function) {
  return *value = which == 0 ? 1024 : which != 4 ? 0 : function->has_probe ? 30 : 20, 0;
}

int cuLaunchKernel(module* function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void*,
                   void**, void**) {
  return std::puts(function->has_probe ? "copy" : "original"), 0;
}

int cuGetProcAddress_v2(const char* name, void** address, int /*version*/, std::uint64_t /*flags*/, int* /*found*/) {
  return *address = std::strcmp(name, "cuLaunchKernel") == 0 ? reinterpret_cast<void*>(cuLaunchKernel) : nullptr, 0;
}
}

#else

int main(int count, char** paths) {
  void* launchers[] = {reinterpret_cast<void*>(cuLaunchKernel),
                       dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuLaunchKernel"), nullptr};
  cuGetProcAddress_v2("cuLaunchKernel", &launchers[2], 12040, 0, nullptr);
  for (int i = 1; i < count; ++i) {
    std::ifstream file(paths[i]);
    module* loaded = nullptr;
    cuModuleLoadData(&loaded, std::string(std::istreambuf_iterator<char>(file), {}).c_str());
    for (void* each : launchers)
      reinterpret_cast<decltype(cuLaunchKernel)*>(each)(loaded, 1, 1, 1, 32, 1, 1, 0, nullptr, nullptr, nullptr);
    cuModuleUnload(loaded);
  }
}

#endif
