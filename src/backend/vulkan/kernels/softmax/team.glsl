// The threads that share a line. A team is any power of two of them, at any subgroup size.
#include "backend/vulkan/kernels/common/team.glsl"
#include "backend/vulkan/kernels/softmax/summary.glsl"

const uint kExchanged = kExchanges * kLines;
shared Summary exchange[kExchanged];

void merge_in_subgroup() {
  const uint spacing = 1u << args.team.spacing_log2;
  const uint width = min(spacing << args.team.members_log2, kSubgroup);
  Number peaks[kLines];
  UNROLLED for (uint l = 0; l < kLines; ++l) peaks[l] = summaries[l].peak;
  UNROLLED for (uint apart = 1; !kBackward && apart < kSubgroup; apart *= 2) {
    if (apart < spacing || apart >= width) continue;
    UNROLLED for (uint l = 0; l < kLines; ++l) {
      peaks[l] = max(peaks[l], subgroupShuffleXor(peaks[l], apart));
    }
  }
  UNROLLED for (uint l = 0; l < kLines; ++l) {
    summaries[l] = Summary(peaks[l], total_below(summaries[l], peaks[l]));
  }
  UNROLLED for (uint apart = 1; apart < kSubgroup; apart *= 2) {
    if (apart < spacing || apart >= width) continue;
    UNROLLED for (uint l = 0; l < kLines; ++l) {
      summaries[l].total += subgroupShuffleXor(summaries[l].total, apart);
    }
  }
}

/// Gives every member the merger of the team's summaries. The whole workgroup calls it, once.
void merge_in_team() {
  merge_in_subgroup();
  if (kExchanges == 1) return;

  // Of the members that a subgroup has merged, the first speaks for all.
  const uint spacing = 1u << args.team.spacing_log2;
  const uint near_log2 = findMSB(max(kSubgroup >> args.team.spacing_log2, 1));
  const uint near = 1u << near_log2;
  const uint speaker = member() >> near_log2;
  const uint own =
      (thread() >> (args.team.spacing_log2 + near_log2)) * spacing + (thread() & spacing - 1);
  if ((member() & near - 1) == 0) {
    UNROLLED for (uint l = 0; l < kLines; ++l) exchange[l * kExchanges + own] = summaries[l];
  }
  barrier();

  UNROLLED for (uint l = 0; l < kLines; ++l) summaries[l] = kNothing;
  ROLLED for (uint s = member() & near - 1; s < members() >> near_log2; s += near) {
    UNROLLED for (uint l = 0; l < kLines; ++l) {
      summaries[l] = merged(summaries[l], exchange[l * kExchanges + own + (s - speaker) * spacing]);
    }
  }
  merge_in_subgroup();
}
