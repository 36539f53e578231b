// Getting the memory of a large output ready. Its first touch can cost more than the operator.
#pragma once

#include "cpu/kernels/memory.h"
#include "plan/walk.h"
#include "strew/stream.h"

namespace strew::cpu {

/// Whether each task writes its own stretch of the output, or all of them write all over it.
enum class Writers : uint8_t { Apart, Mingled };

/// Readies the first operand of `walk`, which is about to be overwritten by a job that moves
/// `traffic` bytes in all, and returns how to store to it.
Stores prepare_output(const Walk& walk, double traffic, Writers writers, const Stream& stream);

}  // namespace strew::cpu
