#version 460
// dot_rows: for each entry, the dot product of its group's row of the table and its own row.
//
// Work:      a team takes one head of kLines neighbouring members. Most are of one group, so
//            the table's row comes from the cache, and only the entries' own rows from memory.
// Requires:  packs above 1 are aligned in the values and the table.
// Result:    the same bits for the same kCount and team. Zero for no group, or for a bad row.
#include "backend/vulkan/kernels/common/prelude.glsl"
#include "backend/vulkan/kernels/groups/members.glsl"

// The summary of a softmax's backward pass is a dot product for each line.
const bool kLog = false;
const bool kBackward = true;
#include "backend/vulkan/kernels/softmax/team.glsl"

const uint kSize = SIZE_OF(kType);

uint head;
uvec2 entries[kLines];
int64_t rows[kLines];

Number number_at(uvec4 pack, uint i) { return number_of(kType, element(pack, kSize, i)); }

bool has_group(uint l) { return entries[l].x < args.groups; }
bool has_row(uint l) { return is_below(rows[l], args.rows.source.bound); }

int64_t bytes_in(uint steps, int64_t stride) { return int64_t(steps) * (stride * int(kSize)); }
int64_t of_head(int operand) { return bytes_in(head, args.head_stride[operand]); }

void add_pack(uint pack) {
  const int64_t values = args.values + of_head(kValues) + bytes_in(pack, args.value_stride);
  const int64_t table = args.table + of_head(kTable) + bytes_in(pack, args.column_stride);
  uvec4 own[kLines];
  uvec4 of_group[kLines];
  UNROLLED for (uint l = 0; l < kLines; ++l) {
    own[l] = of_group[l] = uvec4(0);
    if (!has_group(l) || !has_row(l)) continue;
    own[l] = load(values + rows[l] * (args.rows.source.stride * int(kSize)), kCount * kSize);
    of_group[l] = load(table + bytes_in(entries[l].x, args.table_stride), kCount * kSize);
  }
  UNROLLED for (uint l = 0; l < kLines; ++l) {
    UNROLLED for (uint i = 0; i < kCount; ++i) {
      summaries[l].total += number_at(own[l], i) * number_at(of_group[l], i);
    }
  }
}

void main() {
  const int64_t rows_pitch = args.rows.stride * int(SIZE_OF(kRowsType));
  const uint first = team_of(workgroup()) / uint(args.heads) * kLines;
  head = team_of(workgroup()) % uint(args.heads);
  UNROLLED for (uint l = 0; l < kLines; ++l) {
    entries[l] = load_member(args.members, min(first + l, args.entries - 1));
    rows[l] = load_integer(args.rows.data + int64_t(entries[l].y) * rows_pitch, kRowsType);
    summaries[l] = kNothing;
  }
  ROLLED for (uint pack = member(); pack < uint(args.packs); pack += members()) add_pack(pack);
  merge_in_team();

  UNROLLED for (uint l = 0; l < kLines; ++l) {
    if (member() != 0 || first + l >= args.entries) continue;
    store(args.products + of_head(kIndex) + bytes_in(entries[l].y, args.product_stride), kSize,
          rounded_to(kType, summaries[l].total));
    if (has_group(l) && !has_row(l)) report(args.rows.source, rows[l], int64_t(entries[l].y));
  }
}
