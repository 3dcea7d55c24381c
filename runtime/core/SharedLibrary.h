// A driver's library, loaded at run time so that a program starts on machines without it.
#pragma once

#include "runtime/core/Error.h"

#include <dlfcn.h>

namespace nnc::runtime {

class SharedLibrary {
public:
  /// The code stays mapped for good, since drivers leave threads and exit handlers behind.
  explicit SharedLibrary(const char *name)
      : name(name), handle(dlopen(name, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE)) {
    if (!handle)
      fail(NNC_NO_DEVICE, dlerror());
  }
  SharedLibrary(const SharedLibrary &) = delete;
  SharedLibrary &operator=(const SharedLibrary &) = delete;
  ~SharedLibrary() { dlclose(handle); }

  template <typename Function>
  Function *find(const char *symbol) const {
    void *address = dlsym(handle, symbol);
    if (!address)
      fail(NNC_NO_DEVICE, name, " is too old: it lacks ", symbol);
    return reinterpret_cast<Function *>(address);
  }

private:
  std::string name;
  void *handle;
};

} // namespace nnc::runtime
