#version 460
// softmax_lines: any softmax, by a team of threads to a line.
//
// Work:      each member holds kSlots packs in registers. A pack runs along a row, or across
//            kLines neighbouring columns. A line that is longer than such a chunk is read twice,
//            the second time from its end, which the caches still hold. Few long lines are cut into
//            parts, which one launch summarises and a second finishes.
// Result:    the same bits for the same shape of team and parts, and the same alignment.
#include "backend/vulkan/kernels/common/prelude.glsl"
#include "backend/vulkan/kernels/common/element.glsl"
#include "backend/vulkan/kernels/common/walk.glsl"

#include "backend/vulkan/kernels/softmax/team.glsl"

const uint kCount = kAlong * kLines;
const uint kInSize = SIZE_OF(kInType);
const uint kOutSize = SIZE_OF(kOutType);

// The line, whose length is 0 for a team that has none, and the elements by which its first pack
// starts before it does.
i64vec4 line;
int64_t length;
int lead;

uvec4 inputs[kSlots];
uvec4 saveds[kSlots];

int64_t column_of(uint chunk) {
  return (int64_t(chunk) * (kSlots << args.team.members_log2) + member()) * kAlong - lead;
}

int64_t address_of(int operand, uint size, uint chunk, uint slot) {
  const bool is_dense = kAlong > 1 && (operand == kOut || kAccess != kStrided);
  const int64_t stride = (is_dense ? 1l : args.stride[operand]) * int(size);
  return line[operand] + narrowed(column_of(chunk) * stride) +
         narrowed(int64_t(slot) * narrowed(int64_t(members() * kAlong) * stride));
}

Part part_of(uint chunk, uint slot) {
  const int64_t column = column_of(chunk);
  const int left = int(clamp(length - column, 0l, 1l << 30));
  return Part(slot == 0 && column < 0 ? lead : 0, left - int(slot * members() * kAlong));
}

// What lies outside the line adds nothing to a summary.
uvec4 padding() {
  if (kBackward) return uvec4(0);
  if (kInType == kFloat64) return uvec4(0, 0xfff00000u, 0, 0xfff00000u);
  return uvec4(kInType == kFloat16 ? 0xfc00fc00u
                                   : (kInType == kBFloat16 ? 0xff80ff80u : 0xff800000u));
}

uvec4 padded(uvec4 pack, Part part) {
  uvec4 kept = uvec4(0);
  UNROLLED for (uint i = 0; i < kCount; ++i) {
    insert(kept, kInSize, i, element(uvec4(has(part, i) ? ~0u : 0), kInSize, 0));
  }
  return pack & kept | padding() & ~kept;
}

uvec4 load_slot(int operand, uint chunk, uint slot) {
  const Part part = part_of(chunk, slot);
  if (part.end <= part.first) return padding();
  return load_part(address_of(operand, kInSize, chunk, slot), kInSize, kCount, kAccess,
                   args.stride[operand] * int(kInSize), kRagged ? part : kWhole);
}

void load_chunk(uint chunk) {
  UNROLLED for (uint s = 0; s < kSlots; ++s) {
    inputs[s] = load_slot(kInput, chunk, s);
    saveds[s] = kBackward ? load_slot(kSaved, chunk, s) : uvec4(0);
  }
}

Number input_at(uint slot, uint i) { return number_of(kInType, element(inputs[slot], kInSize, i)); }
Number saved_at(uint slot, uint i) { return number_of(kInType, element(saveds[slot], kInSize, i)); }

void summarise_chunk(uint chunk) {
  UNROLLED for (uint s = 0; kRagged && s < kSlots; ++s) {
    const Part part = part_of(chunk, s);
    if (is_whole(part, kCount) || part.end <= 0) continue;
    inputs[s] = padded(inputs[s], part);
    saveds[s] = padded(saveds[s], part);
  }
  UNROLLED for (uint l = 0; l < kLines; ++l) {
    Number peak = summaries[l].peak;
    UNROLLED for (uint e = 0; e < kSlots * kAlong; ++e) {
      peak = max(peak, input_at(e / kAlong, l + e % kAlong));
    }
    Number total = kChunked ? total_below(summaries[l], peak) : Number(0);
    UNROLLED for (uint s = 0; s < kSlots; ++s) {
      Number of_pack = 0;
      UNROLLED for (uint i = l; i < l + kAlong; ++i) {
        of_pack += term_of(input_at(s, i), saved_at(s, i), peak);
      }
      total += of_pack;
    }
    summaries[l] = Summary(kBackward ? kLowest : peak, total);
  }
}

void store_chunk(uint chunk) {
  UNROLLED for (uint s = 0; s < kSlots; ++s) {
    const Part part = part_of(chunk, s);
    if (part.end <= part.first) continue;
    uvec4 pack = uvec4(0);
    UNROLLED for (uint i = 0; i < kCount; ++i) {
      const Number result = result_of(input_at(s, i), saved_at(s, i), summaries[i % kLines]);
      insert(pack, kOutSize, i, rounded_to(kOutType, result));
    }
    store_part(address_of(kOut, kOutSize, chunk, s), kOutSize, kCount, pack,
               kRagged ? part : kWhole);
  }
}

int64_t place_of(uint team, uint part, uint l) {
  return int64_t((team * args.parts + part) * kLines + l);
}

void store_summaries(uint team, uint part) {
  UNROLLED for (uint l = 0; l < kLines; ++l) {
    store_summary(args.summaries, place_of(team, part, l), summaries[l]);
  }
}

void merge_summaries(uint team, uint part) {
  UNROLLED for (uint l = 0; l < kLines; ++l) {
    summaries[l] = merged(summaries[l], load_summary(args.summaries, place_of(team, part, l)));
  }
}

void main() {
  const uint parts = kChunked ? args.parts : 1;
  const uint phase = kChunked ? args.phase : kWholeLine;
  // The second launch goes backwards, to find in the cache what the first left there.
  const uint number = phase == kFinish ? args.blocks - 1 - workgroup() : workgroup();
  const uint part = number % parts;
  const uint team = team_of(number / parts);
  const bool live = team < walk.count;
  line = locate(live ? team : 0);
  length = live ? args.extent : 0;
  lead = kRagged && live ? misalignment(line[kOut], kOutSize, kAlong) : 0;

  const uint begin = part * args.chunks_per_part;
  const uint end = kChunked ? min(begin + args.chunks_per_part, args.chunks) : 1;
  UNROLLED for (uint l = 0; l < kLines; ++l) summaries[l] = kNothing;
  if (phase == kFinish) {
    ROLLED for (uint p = member(); live && p < parts; p += members()) merge_summaries(team, p);
    load_chunk(end - 1);
  } else {
    uint chunk = begin;
    do {
      load_chunk(chunk);
      summarise_chunk(chunk);
    } while (kChunked && ++chunk < end);
  }
  merge_in_team();
  if (phase == kSummarise) {
    if (live && member() == 0) store_summaries(team, part);
    return;
  }

  UNROLLED for (uint l = 0; l < kLines; ++l) summaries[l] = finished(summaries[l], kSafe);
  for (uint chunk = end - 1;;) {
    store_chunk(chunk);
    if (!kChunked || chunk == begin) break;
    load_chunk(--chunk);
  }
}
