// Switches with which strew's tests make one machine stand in for others. They are exported, so
// that the suite can examine the very library that ships, but may change in any release.
#pragma once

#include <cstdint>

#include "strew/detail/export.h"

namespace strew::detail {

/// Makes every GPU act as one of at most this compute capability (75 for 7.5) and this much shared
/// memory a block, so that a new GPU can test the strategies of an old one. Too late once one is in
/// use.
STREW_API void cap_gpus(int architecture, int shared_bytes);

/// Makes every GPU act as a virtual one that has no memory pools. Too late once one is in use.
STREW_API void hide_memory_pools();

/// Makes small scatters take the strategies of large ones, which need scratch. Too late as above.
STREW_API void forgo_single_launches();

/// From now on, every GPU acts as one too small for clusters of more blocks.
STREW_API void cap_clusters(int blocks);

/// Makes every Vulkan device act as one with only what strew requires, as Apple's may be: no
/// float64, no float atomics, no cooperative matrices and 32 KiB of shared memory. A dispatch gets
/// at most this many workgroups. Like the next three, it comes too late once Vulkan's devices have
/// been listed.
STREW_API void cap_vulkan(int workgroups);

/// Makes every Vulkan device act as one without unified memory.
STREW_API void stage_vulkan_transfers();

/// Makes every Vulkan device take the paths of one that flushes float16 and float64 subnormals.
STREW_API void distrust_vulkan_subnormals();

/// Turns on Khronos's validation layer, without which there is then no Vulkan device. `listener`
/// gets its warnings and errors, on any thread.
STREW_API void validate_vulkan(void (*listener)(const char* message));

/// From now on the CPU runs the kernels of its next best vector target. False if there is none.
STREW_API bool drop_cpu_target();

/// From now on the CPU acts as one whose caches and tasks are `factor` times smaller, so that small
/// jobs take the strategies of large ones. It uses memcpy only if it otherwise would not.
STREW_API void shrink_cpu(int64_t factor);

/// Has the CPU wake its threads however slow they were before, so that a busy machine runs the same
/// tasks as an idle one.
STREW_API void ignore_cpu_stalls();

}  // namespace strew::detail
