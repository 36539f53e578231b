#pragma once

/// Compiles a function, and all that it calls, for AVX2 too; the loader picks what the processor
/// has. Both versions give the same bits, since neither fuses or reorders arithmetic. Clang cannot
/// clone templates.
#if defined(__x86_64__) && !defined(__clang__)
#define STREW_WIDEST_VECTORS [[gnu::target_clones("avx2", "default"), gnu::flatten]]
#else
#define STREW_WIDEST_VECTORS
#endif
