#version 460
// reduce_lanes: any reduction, on any layout.
//
// Work:      a team takes a part of a lane, or of kCount neighbouring lanes if packs lie across
//            them. The members fold the packs in turn, and then merge states. If a lane has
//            several parts, their states go to memory, and are the input of another launch.
// Result:    repeatable, since the order follows from the team and the parts alone.
#include "backend/vulkan/kernels/common/prelude.glsl"
#include "backend/vulkan/kernels/common/walk.glsl"
#include "math/kernels/reduce/teamwork.glsl"

const uint kSize = SIZE_OF(kInType);
const bool kReadsStates = kInType >= kBits8;
const uint kLanes = kAcross ? kCount : 1;

State states[kLanes];
// Sums of squares are taken about these: the given centres, or else a thread's first elements.
Number centres[kLanes];
// The elements of each lane that those sums are of.
uint taken = 0;

uvec4 term_of(uvec4 bits) {
  if (kFold == kNonZeros || kFold == kAllNonZero) {
    return convert(kWide, kBool, convert(kBool, kInType, bits));
  }
  const uvec4 wide = widened(kType, convert(kType, kInType, bits));
  if (kFold == kNanTotal && !is_integral(kType)) return any(isnan(pair_of(wide))) ? uvec4(0) : wide;
  if (kFold < kNorm1 || kFold > kGreatestMagnitude) return wide;
  const Number size = abs(real_of(wide));
  if (kFold == kNormP) return pack_of(power(size, as_number(args.exponent)));
  return pack_of(kFold == kNorm2 ? size * size : size);
}

// `other` is the tally of a state, or the gradient of an element.
void take(uint l, uvec4 bits, uvec4 other, uint position) {
  if (kReadsStates) {
    states[l] = merged(states[l], State(bits, other.x));
    return;
  }
  const uvec4 term = term_of(bits);
  if (kLocates) {
    if (beats(term, states[l].value)) states[l] = State(term, position);
  } else if (kIsPair) {
    if (kFold == kMoments && taken == 0) centres[l] = real_of(term);
    if (l == kLanes - 1) ++taken;
    const Number gap = real_of(term) - centres[l];
    const Number factor = kFold == kMoments ? gap : real_of(term_of(other));
    states[l].value = pack_of(pair_of(states[l].value) + Pair(factor * gap, factor));
  } else {
    states[l] = merged(states[l], State(term, 0));
  }
}

State moments_of(State sums, Number centre) {
  const Pair total = pair_of(sums.value);
  const Number shift = quotient_of(total.y, Number(max(taken, 1)));
  const Number squares = isinf(total.x) && !isinf(total.y) ? total.x : total.x - shift * total.y;
  return State(pack_of(Pair(centre + shift, squares < 0 ? 0 : squares)), taken);
}

// A pack's address, and the column of its first element.
int64_t locate_pack(int64_t lane, uint step, out int column) {
  i64vec4 offsets = i64vec4(0);
  UNROLLED for (uint d = 0; d < kEntryAxes; ++d) take_axis(args.entries.axes[d], step, offsets);
  const int64_t address = lane + offsets[kEntryBytes];
  const int lead = kRagged ? misalignment(address, kSize, kCount) : 0;
  column = int(offsets[kEntryColumn]) - lead;
  return address - lead * int(kSize);
}

void fold_part(int64_t lane, uint begin, uint end) {
  const bool has_other = kReadsStates ? kHasTally : kFold == kGradientSums;
  ROLLED for (uint first = begin + member(); first < end; first += kUnroll * members()) {
    uvec4 packs[kUnroll];
    uvec4 others[kUnroll];
    int columns[kUnroll];
    UNROLLED for (uint u = 0; u < kUnroll; ++u) {
      const uint step = first + u * members();
      int64_t address = locate_pack(lane, step < end ? step : first, columns[u]);
      // A row's last slot may hold nothing, and lie past the tensor.
      if (kRagged && columns[u] >= int(args.row)) address -= int(kSize * kCount);
      packs[u] = load(address, kSize * kCount);
      if (has_other) others[u] = load(address + args.in_distance, kSize * kCount);
    }
    UNROLLED for (uint u = 0; u < kUnroll; ++u) {
      if (first + u * members() >= end) continue;
      UNROLLED for (uint e = 0; e < kCount; ++e) {
        const uint column = uint(columns[u]) + (kAcross ? 0 : e);
        if (kRagged && column >= args.row) continue;
        take(kAcross ? e : 0, element(packs[u], kSize, e), element(others[u], kSize, e), column);
      }
    }
  }
}

uvec4 cast_result(uvec4 wide) {
  const uint type = kFold == kNonZeros && kOutType == kBool ? kWide : kType;
  return convert(kOutType, type, rounded(type, wide));
}

uvec4 first_result(State state) {
  if (kOutType >= kBits8) return state.value;
  if (is_integral(kWide)) return cast_result(state.value);
  Pair value = kFold == kMoments ? pair_of(state.value).yx : pair_of(state.value);
  const Number divisor = as_number(args.divisor);
  if ((kFold == kTotal || kFold == kMoments) && divisor != 1) {
    value = Pair(divide(value.x, divisor), divide(value.y, divisor));
  }
  if ((kFold == kNorm2 || kFold == kMoments) && args.takes_root) value.x = square_root(value.x);
  if (kFold == kNormP && args.takes_root) {
    value.x = power(value.x, divide(1, as_number(args.exponent)));
  }
  return cast_result(is_complex(kWide) ? pack_of(value) : pack_of(value.x));
}

// The lanes of a pack follow one another along the walk's first axis.
int64_t lane_address(i64vec4 at, uint operand, uint l) {
  return at[operand] + l * walk.axes[0].leap[operand];
}

void store_results(i64vec4 at) {
  const uint size = SIZE_OF(kOutType);
  const uint in_word = kInWords ? min(kLanes, 16 / size) : 1;
  uvec4 word = uvec4(0);
  UNROLLED for (uint l = 0; l < kLanes; ++l) {
    const int64_t address = lane_address(at, kOut, l);
    insert(word, size, l % in_word, first_result(states[l]));
    if (l % in_word == in_word - 1) {
      if (args.has_first) store(address - (in_word - 1) * size, in_word * size, word);
      word = uvec4(0);
    }
    const int64_t second = lane_address(at, kSecondOut, l);
    const Pair pair = pair_of(states[l].value);
    if (kOutType >= kBits8) {
      if (kHasTally) store(address + args.out_distance, 4, pack_of(states[l].tally));
    } else if (args.has_second) {
      if (kLocates) store(second, 8, pack_of(states[l].tally));
      if (kIsPair) store(second, size, cast_result(pack_of(kFold == kMoments ? pair.x : pair.y)));
    }
  }
}

void main() {
  // Neighbouring workgroups read neighbouring memory, from the end. The cache then holds what the
  // last kernel wrote last, and afterwards what the next will read first.
  const uint blocks =
      (walk.count / kLanes - 1 >> findMSB(kWorkgroupSize) - args.team.members_log2) + 1;
  const uint own = blocks * args.parts - 1 - workgroup();
  const uint slower = own / (kAcross ? blocks : args.parts);
  const uint faster = own - slower * (kAcross ? blocks : args.parts);
  const uint part = kAcross ? slower : faster;
  const uint first = team_of(kAcross ? faster : slower) * kLanes;
  const bool has_lane = first < walk.count;
  i64vec4 at = locate(has_lane ? first : 0);

  UNROLLED for (uint l = 0; l < kLanes; ++l) {
    states[l] = neutral();
    const bool is_centred = kFold == kGradientSums && !kReadsStates;
    centres[l] = is_centred ? real_of(load(lane_address(at, kCentre, l), kNumberSize)) : 0;
  }
  const uint begin = part * args.part_steps;
  if (has_lane) fold_part(at[kInput], begin, min(begin + args.part_steps, args.entries.count));
  UNROLLED for (uint l = 0; l < kLanes; ++l) {
    if (kFold == kMoments && !kReadsStates) states[l] = moments_of(states[l], centres[l]);
  }
  if (members() > 1) {
    UNROLLED for (uint l = 0; l < kLanes; ++l) states[l] = team_total(states[l], member() == 0);
  }
  at[kOut] += part * args.part_pitch;
  if (has_lane && member() == 0) store_results(at);
}
