// The instructions that kernels need beyond plain C++. No other kernel file but cluster.cuh holds
// PTX or looks at the architecture.
#pragma once

#include "backend/cuda/kernels/common/declarations.h"

namespace strew::kernels {

/// What one load or store of that size moves.
template <int kBytes>
using Word = Select<(kBytes <= 2), Select<kBytes == 1, u8, u16>,
                    Select<(kBytes <= 8), Select<kBytes == 4, u32, u64>, Word128>>;

/// The type that CUDA's loads and stores with a cache policy take for T.
template <typename T>
using NativeWord = Select<sizeof(T) == 16, uint4, Word<sizeof(T)>>;

/// The 32-bit words of a T whose size is a multiple of 4.
template <typename T>
struct Words {
  u32 word[sizeof(T) / 4];
};

/// Whether bytes [first, last) may be read.
inline bool within(const Bounds& bounds, const void* first, const void* last) {
  return reinterpret_cast<u64>(first) >= bounds.begin && reinterpret_cast<u64>(last) <= bounds.end;
}

/// A store that the compiler cannot split.
template <typename T>
void store_whole(T* address, const T& value) {
  __stwb(reinterpret_cast<NativeWord<T>*>(address), bit_cast<NativeWord<T>>(value));
}

/// For data that passes once: it leaves the caches first, which keeps a table in them.
template <typename T>
T load_streaming(const T* address) {
  return bit_cast<T>(__ldcs(reinterpret_cast<const NativeWord<T>*>(address)));
}

template <typename T>
void store_streaming(T* address, const T& value) {
  __stcs(reinterpret_cast<NativeWord<T>*>(address), bit_cast<NativeWord<T>>(value));
}

/// For data that nothing writes while the kernel runs, so that stores do not hold the load back.
template <typename T>
T load_constant(const T* address) {
  return bit_cast<T>(__ldg(reinterpret_cast<const NativeWord<T>*>(address)));
}

/// Starts bringing `address` into the L2 cache.
inline void prefetch(const void* address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

inline u32 shared_address(const void* shared) {
  return static_cast<u32>(__cvta_generic_to_shared(shared));
}

template <typename T>
T* at_shared_address(u32 address) {
  return static_cast<T*>(__cvta_shared_to_generic(address));
}

/// Starts a copy that takes no register. The block sees it after `finish_copies`.
inline void start_copy(Word128* shared, const Word128* global) {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared_address(shared)),
               "l"(global));
#else
  *shared = *global;
#endif
}

/// Also a barrier for the block.
inline void finish_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
  __syncthreads();
}

/// For a word that other threads change by atomics, in global or shared memory.
template <typename T>
T load_fresh(const T* address) {
  const Word<sizeof(T)> word = *reinterpret_cast<const volatile Word<sizeof(T)>*>(address);
  return bit_cast<T>(word);
}

/// The same pointer, which the compiler now keeps rather than working it out again at each use.
template <typename T>
T* in_register(T* address) {
  asm("" : "+l"(address));
  return address;
}

/// Makes the compiler forget what it has derived from `word`, which it would keep in registers.
inline void forget_derived(u32& word) { asm volatile("" : "+r"(word)); }

/// The lanes whose `value` has the same `bit` as this lane's. The whole warp must call it.
inline u32 lanes_that_agree(u32 value, u32 bit) {
  u32 lanes;
  asm volatile(
      "{ .reg .pred p; setp.ne.u32 p, %1, 0; vote.sync.ballot.b32 %0, p, -1; @!p not.b32 %0, %0; }"
      : "=r"(lanes)
      : "r"(value & bit));
  return lanes;
}

/// Sets a flag that the host may read at any time, after this thread's earlier stores. A full fence
/// anywhere in a kernel would make all of its atomics send a reply, which slows them by a third.
inline void publish(u32* flag, u32 value) {
  asm volatile("st.release.sys.u32 [%0], %1;" ::"l"(flag), "r"(value) : "memory");
}

/// A barrier for all the threads of a cooperative launch. The driver's ABI gives such a launch a
/// counter, in the second word at the address in two environment registers. Its top bit flips when
/// every block has arrived, and the others are zero again then.
inline void sync_grid() {
  constexpr u32 kFlip = 1U << 31;
  __syncthreads();
  if (threadIdx.x == 0) {
    u64 workspace;
    asm("{ .reg .b32 low, high; mov.b32 low, %%envreg2; mov.b32 high, %%envreg1;"
        "mov.b64 %0, {low, high}; }"
        : "=l"(workspace));
    u32 before;
    asm volatile("atom.release.gpu.global.add.u32 %0, [%1 + 4], %2;"
                 : "=r"(before)
                 : "l"(workspace), "r"(blockIdx.x == 0 ? kFlip - (gridDim.x - 1) : 1U)
                 : "memory");
    // NOLINTNEXTLINE(bugprone-infinite-loop): the assembly sets `now`.
    for (u32 now = before; (now ^ before) < kFlip;) {
      asm volatile("ld.acquire.gpu.global.u32 %0, [%1 + 4];"
                   : "=r"(now)
                   : "l"(workspace)
                   : "memory");
    }
  }
  __syncthreads();
}

template <typename T>
T* dynamic_shared_memory() {
  extern __shared__ Word128 memory[];
  return reinterpret_cast<T*>(memory);
}

inline u32 multiply_high(u32 a, u32 b) { return __umulhi(a, b); }
inline u64 multiply_high(u64 a, u64 b) { return __umul64hi(a, b); }

/// Rounds two floats to Half or BFloat16, four times as fast as one at a time.
template <typename T>
u32 round_pair(float low, float high) {
#if __CUDA_ARCH__ >= 800
  u32 pair;
  if constexpr (kSame<T, Half>) {  // NOLINT(bugprone-branch-clone): the instructions differ.
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  } else {
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  }
  return pair;
#else
  return convert<T>(low).bits | (u32{convert<T>(high).bits} << 16);
#endif
}

/// e^x with a relative error of about (2 + |x|) * 2^-23. Results below 2^-126 become zero.
inline float quick_exp(float x) {
  float result;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(x * 0x1.715476p0F));
  return result;
}

inline double quick_exp(double x) { return exp(x); }

/// Adds to neighbours in global memory, in one request on sm_90 and later. Like every float32
/// atomic there, it flushes subnormal operands and results to zero.
template <int kCount>
void add_flushing(float* address, const float (&values)[kCount]) {
#if __CUDA_ARCH__ >= 900
  if constexpr (kCount == 4) {
    asm volatile("red.global.add.v4.f32 [%0], {%1, %2, %3, %4};" ::"l"(address), "f"(values[0]),
                 "f"(values[1]), "f"(values[2]), "f"(values[3]));
    return;
  }
#endif
  for (int i = 0; i < kCount; ++i) atomicAdd(address + i, values[i]);
}

/// The same, but waits to learn what memory held.
template <int kCount>
void fetch_add_flushing(float* address, const float (&values)[kCount], float (&old)[kCount]) {
#if __CUDA_ARCH__ >= 900
  if constexpr (kCount == 4) {
    asm volatile("atom.global.add.v4.f32 {%0, %1, %2, %3}, [%4], {%5, %6, %7, %8};"
                 : "=f"(old[0]), "=f"(old[1]), "=f"(old[2]), "=f"(old[3])
                 : "l"(address), "f"(values[0]), "f"(values[1]), "f"(values[2]), "f"(values[3]));
    return;
  }
#endif
  for (int i = 0; i < kCount; ++i) old[i] = atomicAdd(address + i, values[i]);
}

}  // namespace strew::kernels
