// What the kernels of a loss share. Values are bits of the wide dtype. It follows number.glsl.
#include "backend/vulkan/kernels/common/bad_index.glsl"
#include "backend/vulkan/kernels/common/reducers.glsl"

const uint kSize = SIZE_OF(kType);
const uint kWide = WIDE_DTYPE(kType);

uvec4 load_wide(int64_t address) { return widened(kType, load(address, kSize)); }
uvec4 negated(uvec4 x) { return x ^ sign_bit(kWide); }

/// `divide_reals`, for a total weight of any sign or size.
uvec4 over_total(uvec4 x, uvec4 total) {
  const uvec4 infinity = identity(kAmin, kWide);
  if ((total & infinity) == uvec4(0) || (total & infinity) == infinity) {
    return rounded_to(kWide, number_of(kWide, x) / number_of(kWide, total));
  }
  return divide_reals(kWide, x, total & ~sign_bit(kWide)) ^ (total & sign_bit(kWide));
}

bool is_ignored(TableArgs classes, int64_t label) {
  return classes.has_padding && label == classes.padding;
}

int64_t class_pitch(TableArgs classes) { return classes.stride * int(kSize); }

uvec4 weight_of(LabelArgs labels, int64_t label) {
  if (labels.weights == 0) return identity(kProd, kWide);
  return load_wide(labels.weights + label * (labels.weights_stride * int(kSize)));
}
