// Giving up the GIL and taking it back.
//
// Before 3.14, Python unwinds a daemon thread that asks for the GIL during the exit, and inside
// nanobind's guards that aborts the process. In these, the thread waits for the end instead.
#pragma once

#include <nanobind/nanobind.h>
#include <unistd.h>

namespace strew::arrays {

class WithoutGil {
 public:
  WithoutGil() { give_up(); }
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil() { take_back(); }

 private:
  friend class WithGil;

  static void give_up() { state_ = PyEval_SaveThread(); }
  static void take_back() {
    try {
      PyEval_RestoreThread(state_);
    } catch (...) {
      while (true) pause();
    }
  }

  static inline thread_local PyThreadState* state_;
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
