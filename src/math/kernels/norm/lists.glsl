// Single elements of the short lists that go with a norm.
#include "math/kernels/functions/complex.glsl"

Number load_number(int64_t list, uint dtype, uint i) {
  return number_of(dtype, load(list + int64_t(i) * SIZE_OF(dtype), SIZE_OF(dtype)));
}

/// Unless the list is null.
void store_number(int64_t list, uint dtype, uint i, Number x) {
  if (list != 0) store(list + int64_t(i) * SIZE_OF(dtype), SIZE_OF(dtype), rounded_to(dtype, x));
}
