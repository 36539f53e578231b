// A team is a power of two of threads that work together, placed as `args.team` says.
#ifndef STREW_TEAM
#define STREW_TEAM

uint members() { return 1u << args.team.members_log2; }
uint member() { return thread() >> args.team.spacing_log2 & members() - 1; }

/// Counts through all the workgroups that `number` does.
uint team_of(uint number) {
  const uint own = thread() >> (args.team.members_log2 + args.team.spacing_log2)
                                   << args.team.spacing_log2 |
                   thread() & (1u << args.team.spacing_log2) - 1;
  return number * (kWorkgroupSize >> args.team.members_log2) + own;
}

#endif
