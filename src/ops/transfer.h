// Copies between the host and the stream's device, for any walk over (kDst, kSrc).
//
// What crosses the bus is dense, in the host's dtype and order, so the device does the converting
// and transposing.
#pragma once

#include "plan/walk.h"
#include "strew/stream.h"

namespace strew {

void upload(const Walk& walk, bool conjugate, const Stream& stream);

/// Waits for the stream.
void download(const Walk& walk, bool conjugate, const Stream& stream);

}  // namespace strew
