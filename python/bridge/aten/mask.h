// What mask.cpp shares with the handlers of subscripts.
#pragma once

#include "table/table.h"

namespace strew::bridge {

const Tensor& run_masked_select(Call& call, const Tensor& self, const Tensor& mask);
void run_masked_fill_from(Call& call, const Tensor& self, const Tensor& mask, const Tensor& value);

}  // namespace strew::bridge
