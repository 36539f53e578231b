// Giving up the GIL and taking it back.
//
// Before 3.14, Python unwinds a daemon thread that asks for the GIL during the exit, and inside
// nanobind that ends the process. Here the thread waits for the end instead.
#pragma once

#include <nanobind/nanobind.h>
#include <unistd.h>

#include <exception>

namespace strew::arrays {

/// For a `catch (...)` around whatever may ask for the GIL. That unwinding is no C++ exception.
[[noreturn]] inline void rethrow_or_wait() {
  while (std::current_exception() == nullptr) pause();
  throw;
}

class WithoutGil {
 public:
  WithoutGil() { give_up(); }
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil() { take_back(); }

 private:
  friend class WithGil;

  static void give_up() { state = PyEval_SaveThread(); }
  static void take_back() {
    try {
      PyEval_RestoreThread(state);
    } catch (...) {
      rethrow_or_wait();
    }
  }

  static inline thread_local PyThreadState* state;
};

/// For use inside a `WithoutGil`, on its thread.
class WithGil {
 public:
  WithGil() { WithoutGil::take_back(); }
  WithGil(const WithGil&) = delete;
  WithGil& operator=(const WithGil&) = delete;
  ~WithGil() { WithoutGil::give_up(); }
};

}  // namespace strew::arrays
