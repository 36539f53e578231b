// How the members of a team merge their states. The whole workgroup calls each of these.
#include "backend/vulkan/kernels/common/team.glsl"
#include "math/kernels/reduce/fold.glsl"

const uint kValueWords = kValueBytes / 4;
const uint kStateWords = kValueWords + (kHasTally ? 1 : 0);
const uint kExchanged = kExchanges ? kStateWords * kWorkgroupSize : 1;

shared uint exchange[kExchanged];

uint spacing() { return 1u << args.team.spacing_log2; }
/// The threads of a subgroup that its part of a team spans, and the members among them.
uint width() { return min(spacing() << args.team.members_log2, kSubgroup); }
uint near_members() { return max(width() >> args.team.spacing_log2, 1); }

State shuffled(State state, uint from) {
  State other = State(uvec4(0), kHasTally ? subgroupShuffle(state.tally, from) : 0);
  UNROLLED for (uint w = 0; w < kValueWords; ++w) {
    other.value[w] = subgroupShuffle(state.value[w], from);
  }
  return other;
}

void post(State state) {
  barrier();
  UNROLLED for (uint w = 0; w < kStateWords; ++w) {
    exchange[w * kWorkgroupSize + thread()] = w < kValueWords ? state.value[w % 4] : state.tally;
  }
  barrier();
}

State posted_by(uint other_member) {
  const uint from = thread() + (other_member - member() << args.team.spacing_log2);
  State state = State(uvec4(0), kHasTally ? exchange[kValueWords * kWorkgroupSize + from] : 0);
  UNROLLED for (uint w = 0; w < kValueWords; ++w) state.value[w] =
      exchange[w * kWorkgroupSize + from];
  return state;
}

/// The merger of the whole team's states, for the members that want it.
State team_total(State state, bool wants) {
  UNROLLED for (uint apart = 1; apart < kSubgroup; apart *= 2) {
    if (apart < spacing() || apart >= width()) continue;
    state = merged(state, shuffled(state, gl_SubgroupInvocationID ^ apart));
  }
  if (!kExchanges) return state;
  post(state);
  if (!wants) return state;
  state = posted_by(0);
  ROLLED for (uint m = near_members(); m < members(); m += near_members()) {
    state = merged(state, posted_by(m));
  }
  return state;
}

/// The merger of `carry` and the earlier members' states. `carry` then takes in the whole team's.
State team_prefix(State state, inout State carry) {
  const uint lane = gl_SubgroupInvocationID;
  const uint place = lane & width() - 1;
  UNROLLED for (uint apart = 1; apart < kSubgroup; apart *= 2) {
    if (apart < spacing() || apart >= width()) continue;
    const State earlier = shuffled(state, (lane - apart) % kSubgroup);
    if (place >= apart) state = merged(earlier, state);
  }
  const State near = shuffled(state, (lane - spacing()) % kSubgroup);
  State far = carry;
  if (kExchanges) {
    post(state);
    ROLLED for (uint m = near_members() - 1; m < members(); m += near_members()) {
      carry = merged(carry, posted_by(m));
      if (m < member()) far = carry;
    }
  } else {
    carry = merged(carry, shuffled(state, lane | (width() - 1 & ~(spacing() - 1))));
  }
  return place >= spacing() ? merged(far, near) : far;
}
