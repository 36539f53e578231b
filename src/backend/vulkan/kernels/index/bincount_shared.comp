#version 460
// bincount_shared: sums a list into bins, a window of which fits in shared memory.
//
// Work:      a workgroup sums privately, and then adds its bins to the table. Neighbouring threads
//            have their own copies of the bins, so equal indices meet in no bank.
// Requires:  kBins of at least a window's times the copies.
// Otherwise: scatter_atomic.
#include "backend/vulkan/kernels/common/prelude.glsl"
const bool kChecks = true;
#include "backend/vulkan/kernels/index/list.glsl"

const bool kCounting = !kWeighted;

#include "backend/vulkan/kernels/index/bins.glsl"

int64_t destination(uint bin) {
  return walk.first[kTable] +
         int64_t(window_start + bin) * (args.table.stride * int(SIZE_OF(kTableType)));
}

void take(int64_t index, uvec4 weight) {
  const uint bin = saturated(index) - window_start;
  if (bin >= window_size) return;
  const uvec4 value = kCounting ? pack_of(1u) : convert(kTableType, kWeightType, weight);
  const uint copy = gl_LocalInvocationIndex & (1u << args.copies_log2) - 1;
  if (suits_bins(value)) {
    add_to_bin((bin << args.copies_log2) + copy, value);
  } else {
    add_to_float(destination(bin), value.x);
  }
}

void main() {
  open_window();
  const uint bins = window_size;
  const uint copies = 1u << args.copies_log2;
  ROLLED for (uint i = gl_LocalInvocationIndex; i < bins * copies; i += kWorkgroupSize)
      clear_bin(i);
  barrier();
  take_list();
  barrier();

  ROLLED for (uint bin = gl_LocalInvocationIndex; bin < bins; bin += kWorkgroupSize) {
    uvec4 total = identity(kSum, kBinType);
    ROLLED for (uint c = 0; c < copies; ++c) {
      total = add_reals(kBinType, total, read_bin(bin * copies + (bin + c & copies - 1)));
    }
    add_to_table(destination(bin), total, args.values.constant);
  }
}
