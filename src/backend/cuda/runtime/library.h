// Loading NVIDIA's libraries on first use, so that strew links to none of them.
#pragma once

#include <dlfcn.h>

#include "core/fail.h"

namespace strew::cuda {

template <typename Function>
void bind(Function*& function, void* library, const char* symbol) {
  function = reinterpret_cast<Function*>(dlsym(library, symbol));
  if (function == nullptr) fail<DeviceError>("CUDA is unavailable: {}; it is too old", dlerror());
}

}  // namespace strew::cuda

// NVIDIA's headers rename some functions to their current version, so names expand before quoting.
#define STREW_QUOTE(name) #name
// NOLINTNEXTLINE(bugprone-macro-parentheses): a declaration has no place for them.
#define STREW_DECLARE(name) decltype(&::name) name = nullptr;
#define STREW_BIND(name) bind(name, library, STREW_QUOTE(name));
