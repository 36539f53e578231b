#pragma once
#include <cstdint>
#include <cstdlib>
inline int64_t tune(const char* name, int64_t usual) {
  const char* v = getenv(name);
  return v ? atoll(v) : usual;
}
