#version 460
// dot_rows: for each entry, the dot product of its group's row of the table and its own row.
//
// Work:      a team takes one head of kLines neighbouring members. Most are of one group, so
//            the table's row comes from the cache, and only the entries' own rows from memory.
// Requires:  packs above 1 are aligned in the values and the table.
// Result:    the same bits for the same kCount and team. Zero for no group, or for a bad row.
#include "vulkan/kernels/prelude.glsl"
#include "vulkan/kernels/keys.glsl"

layout(constant_id = 4) const uint kType = kFloat32;
layout(constant_id = 5) const uint kRowsType = kInt64;
layout(constant_id = 6) const uint kCount = 4;
layout(constant_id = 7) const uint kLines = 4;
/// The summaries that subgroups pass to one another, where 1 stands for none.
layout(constant_id = 8) const uint kExchanges = 1;
ARGUMENTS(DotArgs);

// The summary of a softmax's backward pass is a dot product for each line.
const bool kLog = false;
const bool kBackward = true;
#include "vulkan/kernels/team.glsl"

const uint kSize = SIZE_OF(kType);

uint head;
uvec2 entries[kLines];
int64_t rows[kLines];

Number number_at(uvec4 pack, uint i) { return number_of(kType, element(pack, kSize, i)); }

bool has_group(uint l) { return entries[l].x < args.groups; }
bool has_row(uint l) { return is_below(rows[l], args.source.bound); }

int64_t of_head(int operand) { return int64_t(head) * args.head_stride[operand]; }

void add_pack(uint pack) {
  const int64_t values = args.values + of_head(kValues) + int64_t(pack) * args.value_step;
  const int64_t table = args.table + of_head(kTable) + int64_t(pack) * args.table_step;
  uvec4 own[kLines];
  uvec4 of_group[kLines];
  UNROLLED for (uint l = 0; l < kLines; ++l) {
    own[l] = of_group[l] = uvec4(0);
    if (!has_group(l) || !has_row(l)) continue;
    own[l] = load(values + rows[l] * args.source.stride, kCount * kSize);
    of_group[l] = load(table + int64_t(entries[l].x) * args.table_stride, kCount * kSize);
  }
  UNROLLED for (uint l = 0; l < kLines; ++l) {
    UNROLLED for (uint i = 0; i < kCount; ++i) {
      summaries[l].total += number_at(own[l], i) * number_at(of_group[l], i);
    }
  }
}

void main() {
  const uint first = team_of(workgroup()) / args.heads * kLines;
  head = team_of(workgroup()) % args.heads;
  UNROLLED for (uint l = 0; l < kLines; ++l) {
    entries[l] = load_member(args.members, min(first + l, args.entries - 1));
    rows[l] = load_integer(args.rows + int64_t(entries[l].y) * args.rows_stride, kRowsType);
    summaries[l] = kNothing;
  }
  ROLLED for (uint pack = member(); pack < args.packs; pack += members()) add_pack(pack);
  merge_in_team();

  UNROLLED for (uint l = 0; l < kLines; ++l) {
    if (member() != 0 || first + l >= args.entries) continue;
    const int64_t position = int64_t(entries[l].y);
    store(args.products + of_head(kIndex) + position * args.product_stride, kSize,
          rounded_to(kType, summaries[l].total));
    if (has_group(l) && !has_row(l)) report(args.source, rows[l], position);
  }
}
