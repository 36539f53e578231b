// A launch over lists gives each run some workgroups, in which a thread takes kUnroll packs.

/// The workgroup's run, and its number among that run's.
uint run;
uint run_workgroup;

void find_run() {
  run = 0;
  UNROLLED for (uint leap = 1u << findMSB(kListRuns); leap > 0; leap /= 2) {
    const uint last = min(run + leap, args.table.count) - 1;
    if (args.table.runs[last].end <= workgroup()) run = last + 1;
  }
  run_workgroup = workgroup() - (run == 0 ? 0 : args.table.runs[run - 1].end);
}

uint first_element(uint u) {
  return ((run_workgroup * kUnroll + u) * kWorkgroupSize + gl_LocalInvocationIndex) * kCount;
}

/// What the run has of the thread's pack `u`.
Part part_of_run(uint u) { return Part(0, int(args.table.runs[run].count - first_element(u))); }

int64_t pack_address(uint list, uint u) {
  return args.table.runs[run].data[list] + int64_t(first_element(u)) * SIZE_OF(kType);
}

/// A pack past the run's end gets the first.
uvec4 load_pack(uint list, uint u) {
  const int64_t at =
      part_of_run(u).end > 0 ? pack_address(list, u) : args.table.runs[run].data[list];
  return load(at, SIZE_OF(kType) * kCount);
}

void store_pack(uint list, uint u, uvec4 pack) {
  store_part(pack_address(list, u), SIZE_OF(kType), kCount, pack, part_of_run(u));
}
