#pragma once

#include <string>

namespace strew::cpu {

/// The Highway target whose kernels run.
std::string target_name();

}  // namespace strew::cpu
