#pragma once

#include <dlfcn.h>

namespace forge_stat::impl {

// A library that is loaded only when something needs it, and then stays. Linking it would add to
// the start-up time of every run.
class SharedLibrary {
 public:
  explicit SharedLibrary(const char* soname) : handle_(dlopen(soname, RTLD_NOW | RTLD_LOCAL)) {}

  // False if the library or the function is missing.
  template <typename Function>
  bool bind(Function*& function, const char* name) const {
    function = handle_ != nullptr ? reinterpret_cast<Function*>(dlsym(handle_, name)) : nullptr;
    return function != nullptr;
  }

 private:
  void* handle_;
};

}  // namespace forge_stat::impl
