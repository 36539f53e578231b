#include "workloads.h"

namespace strew::bench {
namespace {

using enum Law;

constexpr DType kBF16 = DType::BFloat16, kF16 = DType::Float16, kF32 = DType::Float32;
constexpr DType kC64 = DType::Complex64;
constexpr DType kU8 = DType::UInt8, kI32 = DType::Int32, kI64 = DType::Int64;
constexpr int64_t kK = 1 << 10, kM = 1 << 20;

constexpr Workload kWorkloads[]{
    {"copy/transpose_f32", [](auto& m) { return m.permute({8192, 8192}, {1, 0}, kF32); }},
    {"copy/transpose_bf16", [](auto& m) { return m.permute({16384, 8192}, {1, 0}, kBF16); }},
    {"copy/transpose_u8", [](auto& m) { return m.permute({16384, 16384}, {1, 0}, kU8); }},
    {"copy/transpose_odd_f32", [](auto& m) { return m.permute({8191, 8209}, {1, 0}, kF32); }},
    {"copy/adjoint_c64", [](auto& m) { return m.adjoint({8192, 4096}, kC64); }},
    {"copy/nchw_to_nhwc_bf16",
     [](auto& m) { return m.permute({32, 256, 112, 112}, {0, 2, 3, 1}, kBF16); }},
    {"copy/images_u8_to_chw_f32",
     [](auto& m) { return m.permute({32, 1024, 1024, 3}, {0, 3, 1, 2}, kU8, kF32); }},
    {"copy/heads_bf16", [](auto& m) { return m.permute({8, 4096, 32, 128}, {0, 2, 1, 3}, kBF16); }},
    {"copy/patchify_rank6_bf16",
     [](auto& m) { return m.permute({512, 3, 14, 16, 14, 16}, {0, 2, 4, 3, 5, 1}, kBF16); }},
    {"copy/pixel_shuffle_f16",
     [](auto& m) { return m.permute({8, 32, 2, 2, 270, 480}, {0, 1, 4, 2, 5, 3}, kF16); }},
    {"copy/cast_f32_to_bf16", [](auto& m) { return m.permute({128 * kM}, {0}, kF32, kBF16); }},
    {"copy/cast_u8_to_f16", [](auto& m) { return m.permute({128 * kM}, {0}, kU8, kF16); }},
    {"copy/repeat_kv_bf16", [](auto& m) { return m.repeat({16, 8, 4096, 128}, 4, kBF16); }},
    {"copy/crop_f16", [](auto& m) { return m.crop({512, 514, 514}, kF16); }},
    {"copy/paste_f32", [](auto& m) { return m.paste({256, 514, 514}, kF32); }},
    {"fill/dense_f32", [](auto& m) { return m.fill({128 * kK, 1024}, 1024, kF32); }},
    {"fill/columns_bf16", [](auto& m) { return m.fill({256 * kK, 1024}, 1000, kBF16); }},
    {"fill/columns_u8", [](auto& m) { return m.fill({256 * kK, 2048}, 1999, kU8); }},
    {"gather/rows128_f32", [](auto& m) { return m.gather_rows({2 * kM, 128}, kM, kF32); }},
    {"gather/rows100_bf16", [](auto& m) { return m.gather_rows({4 * kM, 100}, 2 * kM, kBF16); }},
    {"gather/moe_tokens_bf16",
     [](auto& m) { return m.gather_rows({64 * kK, 4096}, 32 * kK, kBF16); }},
    {"gather/last_dim_f32", [](auto& m) { return m.gather_last({4096, 16384}, kF32); }},
    {"scatter/last_dim_f32", [](auto& m) { return m.scatter_last({4096, 16384}, kF32); }},
    {"scatter/sum_rows_f32", [](auto& m) { return m.scatter({4 * kM, 128}, 256 * kK, kF32); }},
    {"scatter/sum_rows_zipf_f32",
     [](auto& m) { return m.scatter({4 * kM, 128}, 256 * kK, kF32, {.law = Zipf}); }},
    {"scatter/sum_rows_sorted_f32",
     [](auto& m) { return m.scatter({4 * kM, 128}, 256 * kK, kF32, {.law = Sorted}); }},
    {"scatter/sum_rows_bf16", [](auto& m) { return m.scatter({4 * kM, 128}, 256 * kK, kBF16); }},
    {"scatter/mean_rows_f32",
     [](auto& m) { return m.scatter({4 * kM, 64}, 256 * kK, kF32, {.reduce = Reduce::Mean}); }},
    {"scatter/amax_rows_f32",
     [](auto& m) { return m.scatter({4 * kM, 64}, 256 * kK, kF32, {.reduce = Reduce::Amax}); }},
    {"scatter/moe_combine_bf16",
     [](auto& m) { return m.scatter({64 * kK, 4096}, 16 * kK, kBF16); }},
    {"scatter/sum_1k_bins_f32", [](auto& m) { return m.scatter({64 * kM}, kK, kF32); }},
    {"scatter/sum_1m_bins_f32", [](auto& m) { return m.scatter({64 * kM}, kM, kF32); }},
    {"ordered/sum_rows_f32",
     [](auto& m) { return m.scatter({4 * kM, 128}, 256 * kK, kF32, {.ordered = true}); }},
    {"ordered/sum_rows_zipf_f32",
     [](auto& m) {
       return m.scatter({4 * kM, 128}, 256 * kK, kF32, {.law = Zipf, .ordered = true});
     }},
    {"ordered/moe_combine_bf16",
     [](auto& m) { return m.scatter({64 * kK, 4096}, 16 * kK, kBF16, {.ordered = true}); }},
    {"ordered/sum_1k_bins_f32",
     [](auto& m) { return m.scatter({64 * kM}, kK, kF32, {.ordered = true}); }},
    {"ordered/sum_1m_bins_f32",
     [](auto& m) { return m.scatter({64 * kM}, kM, kF32, {.ordered = true}); }},
    {"softmax/router8_f32", [](auto& m) { return m.softmax({8 * kM, 8}, -1, kF32); }},
    {"softmax/vit197_bf16", [](auto& m) { return m.softmax({512 * kK, 197}, -1, kBF16); }},
    {"softmax/attention1k_bf16", [](auto& m) { return m.softmax({128 * kK, 1024}, -1, kBF16); }},
    {"softmax/attention4k_bf16", [](auto& m) { return m.softmax({32 * kK, 4096}, -1, kBF16); }},
    {"softmax/vocab50257_f32", [](auto& m) { return m.softmax({2048, 50257}, -1, kF32); }},
    {"softmax/vocab128k_bf16", [](auto& m) { return m.softmax({2048, 128256}, -1, kBF16); }},
    {"softmax/classes21_f32", [](auto& m) { return m.softmax({16, 21, 512, 512}, 1, kF32); }},
    {"softmax/columns_f32", [](auto& m) { return m.softmax({8192, 8192}, 0, kF32); }},
    {"softmax/back_attention1k_bf16",
     [](auto& m) { return m.softmax_backward({128 * kK, 1024}, -1, kBF16); }},
    {"softmax/back_vocab128k_bf16",
     [](auto& m) { return m.softmax_backward({2048, 128256}, -1, kBF16); }},
    {"softmax/back_classes21_f32",
     [](auto& m) { return m.softmax_backward({16, 21, 512, 512}, 1, kF32); }},
    {"bincount/pixels_u8", [](auto& m) { return m.bincount(256 * kM, 256, kU8); }},
    {"bincount/labels_hot_i64", [](auto& m) { return m.bincount(64 * kM, 361, kI64, Hot); }},
    {"bincount/tokens_zipf_i32", [](auto& m) { return m.bincount(64 * kM, 50257, kI32, Zipf); }},
    {"bincount/degrees_i64", [](auto& m) { return m.bincount(64 * kM, kM, kI64); }},
    {"bincount/weighted_f32", [](auto& m) { return m.bincount(64 * kM, kK, kI64, Uniform, kF32); }},
    {"latency/decode_softmax_f32", [](auto& m) { return m.softmax({8, 151936}, -1, kF32); }},
    {"latency/expert_counts", [](auto& m) { return m.bincount(32 * kK, 64, kI64); }},
    {"latency/tiny_transpose", [](auto& m) { return m.permute({64, 64}, {1, 0}, kF32); }},
    {"latency/tiny_scatter_sum", [](auto& m) { return m.scatter({1024, 16}, 128, kF32); }},
    {"update/rows_f32", [](auto& m) { return m.update(100, {2 * kM, 128}, kF32); }},
    {"update/rows_bf16", [](auto& m) { return m.update(100, {2 * kM, 128}, kBF16); }},
    {"update/rows_deterministic_f32",
     [](auto& m) { return m.update(100, {2 * kM, 128}, kF32, /*ordered=*/true); }},
    {"call/copy", [](auto& m) { return m.permute({64, 64}, {1, 0}, kF32); }},
    {"call/fill", [](auto& m) { return m.fill({64, 64}, 60, kF32); }},
    {"call/gather", [](auto& m) { return m.gather_rows({64, 64}, 128, kF32); }},
    {"call/softmax", [](auto& m) { return m.softmax({64, 64}, -1, kF32); }},
    {"call/scatter", [](auto& m) { return m.update(64, {128, 64}, kF32); }},
    {"call/bincount", [](auto& m) { return m.fixed_bincount(kK, 64, kI64); }},
};

}  // namespace

std::span<const Workload> workloads() { return kWorkloads; }

}  // namespace strew::bench
