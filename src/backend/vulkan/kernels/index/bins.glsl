// Sums that a workgroup keeps in shared memory. The includer defines kBins, kTableType and
// kCounting. If that is set, every value is one integer constant, and a bin only counts.
#include "backend/vulkan/kernels/index/atomics.glsl"
#include "backend/vulkan/kernels/common/number.glsl"

const uint kBinType = kCounting ? kInt32 : kTableType;
const bool kFloatBins = kBinType == kFloat32 || kBinType == kFloat64;
const uint kIntegerCount = kFloatBins ? 1 : (kBinType == kInt64 ? 2 * kBins : kBins);
const uint kFloatCount = kFloatBins ? kBins : 1;

shared uint integer_bins[kIntegerCount];
shared Number float_bins[kFloatCount];

void clear_bin(uint bin) {
  if (kFloatBins) {
    float_bins[bin] = number_of(kBinType, identity(kSum, kBinType));
  } else {
    integer_bins[bin] = 0;
    if (kBinType == kInt64) integer_bins[kBins + bin] = 0;
  }
}

/// Whether a bin can take `value`. It would lose a tiny float.
bool suits_bins(uvec4 value) { return kBinType != kFloat32 || !is_tiny(value.x); }

void add_to_bin(uint bin, uvec4 value) {
  if (kBinType == kInt32) {
    atomicAdd(integer_bins[bin], value.x);
  } else if (kBinType == kInt64) {
    uint carry;
    uaddCarry(atomicAdd(integer_bins[bin], value.x), value.x, carry);
    if (value.y + carry != 0) atomicAdd(integer_bins[kBins + bin], value.y + carry);
  } else {
#ifdef STREW_FLOAT_ATOMICS
    atomicAdd(float_bins[bin], number_of(kBinType, value));
#endif
  }
}

uvec4 read_bin(uint bin) {
  if (kFloatBins) return rounded_to(kBinType, float_bins[bin]);
  return uvec4(integer_bins[bin], kBinType == kInt64 ? integer_bins[kBins + bin] : 0, 0, 0);
}

/// Adds a total of kBinType to the table.
void add_to_table(int64_t address, uvec4 total, Bits constant) {
  if (total == identity(kSum, kBinType)) return;
  reduce_into(kSum, kTableType, address,
              kCounting ? multiply_reals(kTableType, total, pack_of(constant)) : total);
}
