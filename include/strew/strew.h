/// @file
/// The whole public API. Everything outside namespace strew::detail is stable across releases.
#pragma once

#include "strew/device.h"
#include "strew/dtype.h"
#include "strew/error.h"
#include "strew/grouping.h"
#include "strew/indexing.h"
#include "strew/join.h"
#include "strew/layout.h"
#include "strew/loss.h"
#include "strew/ops.h"
#include "strew/profile.h"
#include "strew/scalar.h"
#include "strew/stream.h"
#include "strew/tensor.h"
#include "strew/view.h"
#include "strew/vulkan.h"
