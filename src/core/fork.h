#pragma once

namespace strew {

/// How many forks lie between the process that loaded strew and this one. Threads and GPU contexts
/// do not survive a fork.
int fork_generation();

}  // namespace strew
