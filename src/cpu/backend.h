#pragma once

#include "plan/backend.h"

namespace strew::cpu {

Backend& backend();

}  // namespace strew::cpu
