// What NVRTC gives a kernel without any header, declared so that clang-tidy can read the kernels.
#pragma once

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
#define __CUDACC__
#define __CUDA_ARCH__ 900
#define __global__
#define __shared__
#define __grid_constant__
#define __launch_bounds__(...)

struct alignas(16) uint4 {
  unsigned x, y, z, w;
};
extern const uint4 threadIdx, blockIdx, blockDim, gridDim;

void __syncthreads();
int __syncthreads_count(int);
int __syncthreads_or(int);
void __syncwarp();
void __threadfence_system();
void __assertfail(const char*, const char*, unsigned, const char*, unsigned long);
int printf(const char*, ...);
bool __any_sync(unsigned, bool);
unsigned __ballot_sync(unsigned, bool);
int __clz(unsigned);
int __ffs(unsigned);
int __ffsll(unsigned long long);
int __popcll(unsigned long long);
int __popc(unsigned);
float __fmul_rn(float, float);
double __dmul_rn(double, double);
unsigned __funnelshift_r(unsigned, unsigned, unsigned);
unsigned __funnelshift_lc(unsigned, unsigned, unsigned);
unsigned long __cvta_generic_to_shared(const void*);
void* __cvta_shared_to_generic(unsigned long);
unsigned __umulhi(unsigned, unsigned);
unsigned long long __umul64hi(unsigned long long, unsigned long long);
float fabsf(float);

template <typename T>
T __ldg(const T*);
template <typename T>
T __ldcs(const T*);
template <typename T>
void __stcs(T*, T);
template <typename T>
void __stwb(T*, T);
template <typename T>
unsigned __match_any_sync(unsigned, T);
template <typename T>
T __shfl_sync(unsigned, T, int);
template <typename T>
T __shfl_up_sync(unsigned, T, int);
template <typename T>
T __shfl_xor_sync(unsigned, T, int);
template <typename T>
T atomicAdd(T*, T);
template <typename T>
T atomicCAS(T*, T, T);
template <typename T>
T atomicExch(T*, T);
template <typename T>
T atomicMax(T*, T);
template <typename T>
T atomicMin(T*, T);
template <typename T>
T atomicOr(T*, T);
template <typename T>
T min(T, T);
template <typename T>
T max(T, T);
template <typename T>
T fmax(T, T);
template <typename T>
T fmin(T, T);
template <typename T>
T exp(T);
template <typename T>
T log(T);
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
