// A slot is an aligned pack of the destination, which may hang over either end of its row.
#include "backend/vulkan/kernels/common/pack.glsl"
#include "backend/vulkan/kernels/common/walk.glsl"

struct Slot {
  int64_t address;
  /// The elements by which it starts before its step does.
  int lead;
  Part part;
};

/// Unless rows are `ragged`, each is whole slots.
Slot slot_at(i64vec4 at, uint size, uint count, bool ragged, int row_length) {
  if (!ragged) return Slot(at[kDst], 0, kWhole);
  const int lead = misalignment(at[kDst], size, count);
  const int column = int(at[kColumn]) - lead;
  return Slot(at[kDst] - lead * int(size), lead, Part(-column, row_length - column));
}
