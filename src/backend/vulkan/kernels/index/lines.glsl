// A gather or a scatter along lines of the table, a window of which is in shared memory. A thread
// holds kHeld entries in registers for all the windows, so the index is read once.
#include "backend/vulkan/kernels/common/lenient.glsl"

shared uint window[kWindow];

const uint kNowhere = ~0u;
const uint kPadded = kNowhere - 1;

i64vec4 lane;
uint first_entry;
/// kPadded for padding, and kNowhere for a bad index and past the last entry.
uint indices[kHeld];

uint entry_of(uint h) { return first_entry + h * kWorkgroupSize; }

int64_t address_of(int operand, uint entry) {
  return lane[operand] + narrowed(int64_t(entry) * args.pitch[operand]);
}

int64_t element_at(uint index) { return lane[kTable] + index * kSize; }

void load_indices() {
  lane = locate(workgroup() / args.parts);
  first_entry = workgroup() % args.parts * kHeld * kWorkgroupSize + gl_LocalInvocationIndex;
  UNROLLED for (uint h = 0; h < kHeld; ++h) {
    const uint entry = min(entry_of(h), args.entries - 1);
    const int64_t index = wrapped(args.table, load_integer(address_of(kIndex, entry), kIndexType));
    indices[h] = entry == entry_of(h) && is_below(index, args.table.bound) ? uint(index) : kNowhere;
    if (pads(args.table, index)) indices[h] = kPadded;
  }
}

void report_indices() {
  uint bad = kNowhere;
  UNROLLED for (uint h = 0; h < kHeld; ++h) {
    if (indices[h] == kNowhere) bad = min(bad, entry_of(h));
  }
  if (bad >= args.entries) return;
  report(args.table, load_integer(address_of(kIndex, bad), kIndexType), address_of(kPosition, bad));
}
