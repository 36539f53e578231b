const uint kSubgroups = kWorkgroupSize / kSubgroup;

shared uint subgroup_sums[kSubgroups];

/// The sum of `n` over the earlier threads of the workgroup. All threads call it.
uint sum_before(uint n, out uint total) {
  const uint through = subgroupInclusiveAdd(n);
  barrier();
  if (gl_SubgroupInvocationID == kSubgroup - 1) subgroup_sums[gl_SubgroupID] = through;
  barrier();
  uint before = through - n;
  total = 0;
  for (uint s = 0; s < kSubgroups; ++s) {
    before += s < gl_SubgroupID ? subgroup_sums[s] : 0;
    total += subgroup_sums[s];
  }
  return before;
}
