"""The workloads that strew's speed is stated on."""

from collections.abc import Callable
from fractions import Fraction

import torch

from strew._bench import arithmetic, counts, indexing, joins, products
from strew._bench.cases import Case, Maker
from strew._bench.inputs import K, M, bf16, c64, f16, f32, f64, i32, i64, u8

CPU_SHRINK = 8

WORKLOADS: dict[str, Callable[[Maker], Case]] = {
    "copy/transpose_f32": lambda m: m.permute((8192, 8192), (1, 0), f32),
    "copy/transpose_bf16": lambda m: m.permute((16384, 8192), (1, 0), bf16),
    "copy/transpose_u8": lambda m: m.permute((16384, 16384), (1, 0), u8),
    "copy/transpose_odd_f32": lambda m: m.permute((8191, 8209), (1, 0), f32),
    "copy/adjoint_c64": lambda m: m.permute((8192, 4096), (1, 0), c64, conj=True),
    "copy/nchw_to_nhwc_bf16": lambda m: m.permute((32, 256, 112, 112), (0, 2, 3, 1), bf16),
    "copy/images_u8_to_chw_f32": lambda m: m.permute((32, 1024, 1024, 3), (0, 3, 1, 2), u8, f32),
    "copy/heads_bf16": lambda m: m.permute((8, 4096, 32, 128), (0, 2, 1, 3), bf16),
    "copy/patchify_rank6_bf16": lambda m: m.permute(
        (512, 3, 14, 16, 14, 16), (0, 2, 4, 3, 5, 1), bf16
    ),
    "copy/pixel_shuffle_f16": lambda m: m.permute((8, 32, 2, 2, 270, 480), (0, 1, 4, 2, 5, 3), f16),
    "copy/cast_f32_to_bf16": lambda m: m.permute((128 * M,), (0,), f32, bf16),
    "copy/cast_u8_to_f16": lambda m: m.permute((128 * M,), (0,), u8, f16),
    "copy/repeat_kv_bf16": lambda m: m.repeat((16, 8, 4096, 128), 4, bf16),
    "copy/crop_f16": lambda m: m.crop((512, 514, 514), f16),
    "copy/paste_f32": lambda m: m.paste((256, 514, 514), f32),
    "fill/dense_f32": lambda m: m.fill((128 * K, 1024), 1024, f32),
    "fill/columns_bf16": lambda m: m.fill((256 * K, 1024), 1000, bf16),
    "fill/columns_u8": lambda m: m.fill((256 * K, 2048), 1999, u8),
    "gather/rows128_f32": lambda m: m.gather_rows((2 * M, 128), M, f32),
    "gather/rows100_bf16": lambda m: m.gather_rows((4 * M, 100), 2 * M, bf16),
    "gather/moe_tokens_bf16": lambda m: m.gather_rows((64 * K, 4096), 32 * K, bf16),
    "gather/last_dim_f32": lambda m: m.gather_last((4096, 16384), f32),
    "scatter/last_dim_f32": lambda m: m.scatter_last((4096, 16384), f32),
    "scatter/sum_rows_f32": lambda m: m.scatter((4 * M, 128), 256 * K, f32),
    "scatter/sum_rows_zipf_f32": lambda m: m.scatter((4 * M, 128), 256 * K, f32, pattern="zipf"),
    "scatter/sum_rows_sorted_f32": lambda m: m.scatter(
        (4 * M, 128), 256 * K, f32, pattern="sorted"
    ),
    "scatter/sum_rows_bf16": lambda m: m.scatter((4 * M, 128), 256 * K, bf16),
    "scatter/mean_rows_f32": lambda m: m.scatter((4 * M, 64), 256 * K, f32, "mean"),
    "scatter/amax_rows_f32": lambda m: m.scatter((4 * M, 64), 256 * K, f32, "amax"),
    "scatter/moe_combine_bf16": lambda m: m.scatter((64 * K, 4096), 16 * K, bf16),
    "scatter/sum_1k_bins_f32": lambda m: m.scatter((64 * M,), K, f32),
    "scatter/sum_1m_bins_f32": lambda m: m.scatter((64 * M,), M, f32),
    "ordered/sum_rows_f32": lambda m: m.scatter((4 * M, 128), 256 * K, f32, ordered=True),
    "ordered/sum_rows_zipf_f32": lambda m: m.scatter(
        (4 * M, 128), 256 * K, f32, pattern="zipf", ordered=True
    ),
    "ordered/moe_combine_bf16": lambda m: m.scatter((64 * K, 4096), 16 * K, bf16, ordered=True),
    "ordered/sum_1k_bins_f32": lambda m: m.scatter((64 * M,), K, f32, ordered=True),
    "ordered/sum_1m_bins_f32": lambda m: m.scatter((64 * M,), M, f32, ordered=True),
    "softmax/router8_f32": lambda m: m.softmax((8 * M, 8), -1, f32),
    "softmax/vit197_bf16": lambda m: m.softmax((512 * K, 197), -1, bf16),
    "softmax/attention1k_bf16": lambda m: m.softmax((128 * K, 1024), -1, bf16),
    "softmax/attention4k_bf16": lambda m: m.softmax((32 * K, 4096), -1, bf16),
    "softmax/vocab50257_f32": lambda m: m.softmax((2048, 50257), -1, f32),
    "softmax/vocab128k_bf16": lambda m: m.softmax((2048, 128256), -1, bf16),
    "softmax/classes21_f32": lambda m: m.softmax((16, 21, 512, 512), 1, f32),
    "softmax/columns_f32": lambda m: m.softmax((8192, 8192), 0, f32),
    "softmax/back_attention1k_bf16": lambda m: m.softmax_backward((128 * K, 1024), -1, bf16),
    "softmax/back_vocab128k_bf16": lambda m: m.softmax_backward((2048, 128256), -1, bf16),
    "softmax/back_classes21_f32": lambda m: m.softmax_backward((16, 21, 512, 512), 1, f32),
    "bincount/pixels_u8": lambda m: m.bincount(256 * M, 256, u8),
    "bincount/labels_hot_i64": lambda m: m.bincount(64 * M, 361, i64, "hot"),
    "bincount/tokens_zipf_i32": lambda m: m.bincount(64 * M, 50257, i32, "zipf"),
    "bincount/degrees_i64": lambda m: m.bincount(64 * M, M, i64),
    "bincount/weighted_f32": lambda m: m.bincount(64 * M, K, i64, weights=f32),
    "latency/decode_softmax_f32": lambda m: m.softmax((8, 151936), -1, f32),
    "latency/expert_counts": lambda m: m.bincount(32 * K, 64, i64),
    "latency/tiny_transpose": lambda m: m.permute((64, 64), (1, 0), f32),
    "latency/tiny_scatter_sum": lambda m: m.scatter((1024, 16), 128, f32),
    "update/rows_f32": lambda m: m.update(100, (2 * M, 128), f32),
    "update/rows_bf16": lambda m: m.update(100, (2 * M, 128), bf16),
    "update/rows_deterministic_f32": lambda m: m.update(100, (2 * M, 128), f32, ordered=True),
    "index/rows128_f32": lambda m: indexing.rows(m, (2 * M, 128), M, f32),
    "index/rows3_f32": lambda m: indexing.rows(m, (16 * M, 3), 256 * K, f32),
    "index/rows100_bf16": lambda m: indexing.rows(m, (4 * M, 100), 2 * M, bf16),
    "index/tokens_bf16": lambda m: indexing.rows(m, (64 * K, 4096), 32 * K, bf16),
    "index/scalars_i64": lambda m: indexing.rows(m, (32 * M,), 256 * K, i64),
    "index/columns_f32": lambda m: indexing.columns(m, (4096, 16384), f32),
    "index/neighbours_f16": lambda m: indexing.neighbours(m, (32, 16384, 35), (4096, 32), f16),
    "index/mask_rows_f32": lambda m: indexing.masked(m, (4 * M, 48), 0.5, f32),
    "index/mask_scalars_f32": lambda m: indexing.masked(m, (64 * M,), 0.3, f32),
    "put/rows_bf16": lambda m: indexing.put_rows(m, (M, 200), 2 * M, bf16),
    "put/mask_rows_f32": lambda m: indexing.put_masked(m, (4 * M, 48), 0.5, f32),
    "put/sum_rows128_f32": lambda m: indexing.accumulate(m, (2 * M, 128), (256 * K,), f32),
    "put/sum_rows128_zipf_f32": lambda m: indexing.accumulate(
        m, (2 * M, 128), (256 * K,), f32, "zipf"
    ),
    "put/sum_rows3_f32": lambda m: indexing.accumulate(m, (16 * M, 3), (256 * K,), f32),
    "put/sum_tokens_bf16": lambda m: indexing.accumulate(m, (64 * K, 4096), (16 * K,), bf16),
    "put/sum_scalars_zipf_f32": lambda m: indexing.accumulate(m, (16 * M,), (64 * K,), f32, "zipf"),
    "put/sum_grid_f32": lambda m: indexing.accumulate(m, (4 * M, 32), (8, 128, 128), f32),
    "put/amax_rows_f32": lambda m: indexing.amax_rows(m, (2 * M, 64), 256 * K, f32),
    "put/segments_f32": lambda m: indexing.segments(m, (2 * M, 64), 128 * K, f32),
    "embedding/grad_tokens_bf16": lambda m: indexing.embedding_gradient(
        m, (32 * K, 2048), 128256, bf16
    ),
    "embedding/grad_items_f32": lambda m: indexing.embedding_gradient(m, (2 * M, 64), M, f32),
    "embedding/grad_atoms_f32": lambda m: indexing.embedding_gradient(m, (M, 128), 100, f32),
    "embedding/bag_f32": lambda m: indexing.bags(m, (64 * K, 64), (4 * M, 128), f32, False),
    "embedding/bag_both_ways_f32": lambda m: indexing.bags(m, (64 * K, 64), (M, 64), f32, True),
    "join/edge_features_f32": lambda m: joins.cat(m, (M, 67), 3, 1, f32),
    "join/channels_bf16": lambda m: joins.cat(m, (32, 128, 112, 112), 2, 1, bf16),
    "join/stack_last_f32": lambda m: joins.stack(m, (16 * M,), 3, -1, f32),
    "join/stack_images_u8": lambda m: joins.stack(m, (3, 333, 333), 500, 0, u8),
    "join/rotary_bf16": lambda m: joins.rotary(m, (8, 4096, 32, 128), bf16),
    "join/roll_bf16": lambda m: joins.roll(m, (256, 56, 56, 96), -3, bf16),
    "join/flip_u8": lambda m: joins.flip(m, (64, 3, 1024, 1024), u8),
    "join/pad_f16": lambda m: joins.pad(m, (64, 64, 160, 160), 1, "constant", f16),
    "join/pad_reflect_f16": lambda m: joins.pad(m, (64, 64, 160, 160), 3, "reflect", f16),
    "join/repeat_rows_f32": lambda m: counts.repeat_rows(m, (128 * K, 48), 16, f32),
    "loss/vocab128k_bf16": lambda m: counts.cross_entropy(m, (4096, 128256), bf16),
    "loss/vocab50257_f32": lambda m: counts.cross_entropy(m, (4096, 50257), f32),
    "loss/pixels21_f32": lambda m: counts.cross_entropy(m, (16, 21, 512, 512), f32),
    "count/histc_f32": lambda m: counts.histogram(m, 64 * M, 2048, f32),
    "small/add_10k_rows_bf16": lambda m: m.update(10 * K, (M, 16), bf16),
    "small/add_4k_tokens_bf16": lambda m: m.update(4 * K, (16 * K, 1024), bf16),
    "small/index_rows_f32": lambda m: indexing.rows(m, (2 * K, 64), 512, f32),
    "small/sum_rows_f32": lambda m: indexing.accumulate(m, (2 * K, 64), (512,), f32),
    # Odd extents, rare dtypes and skewed indices.
    "awkward/transpose_odd_u8": lambda m: m.permute((16383, 16385), (1, 0), u8),
    "awkward/transpose_odd_bf16": lambda m: m.permute((8191, 16385), (1, 0), bf16),
    "awkward/transpose_f64": lambda m: m.permute((5000, 6000), (1, 0), f64),
    "awkward/transpose_1m_f32": lambda m: m.permute((1000, 1000), (1, 0), f32),
    "awkward/small_transposes_f32": lambda m: m.permute((M, 7, 9), (0, 2, 1), f32),
    "awkward/chw_to_hwc_u8": lambda m: m.permute((64, 3, 1080, 1280), (0, 2, 3, 1), u8),
    "awkward/reverse_rank5_f32": lambda m: m.permute((31, 45, 37, 41, 33), (4, 3, 2, 1, 0), f32),
    "awkward/shuffle_rank8_f16": lambda m: m.permute(
        (9, 12, 10, 8, 11, 12, 10, 10), (3, 7, 0, 5, 2, 6, 1, 4), f16
    ),
    "awkward/short_rows_f32": lambda m: m.permute((2000, 3000, 10), (1, 0, 2), f32),
    "awkward/cast_f32_to_f16": lambda m: m.permute((100 * M,), (0,), f32, f16),
    "awkward/cast_i64_to_f32": lambda m: m.permute((40 * M,), (0,), i64, f32),
    "awkward/crop_5x5_f32": lambda m: m.crop((2 * M, 7, 7), f32),
    "awkward/paste_odd_u8": lambda m: m.paste((256, 1001, 1001), u8),
    "awkward/fill_short_f32": lambda m: m.fill((4 * M, 16), 13, f32),
    "awkward/gather_rows3_f32": lambda m: m.gather_rows((16 * M, 3), M, f32),
    "awkward/gather_rows77_bf16": lambda m: m.gather_rows((2 * M, 77), M, bf16),
    "awkward/gather_rows301_u8": lambda m: m.gather_rows((M, 301), M, u8),
    "awkward/gather_last1000_f32": lambda m: m.gather_last((32 * K, 1000), f32),
    "awkward/gather_last5000_bf16": lambda m: m.gather_last((8 * K, 5000), bf16),
    "awkward/scatter_last500_f32": lambda m: m.scatter_last((64 * K, 500), f32),
    "awkward/softmax3_f32": lambda m: m.softmax((20 * M, 3), -1, f32),
    "awkward/softmax21_bf16": lambda m: m.softmax((6 * M, 21), -1, bf16),
    "awkward/softmax77_f32": lambda m: m.softmax((M, 77), -1, f32),
    "awkward/softmax1025_f16": lambda m: m.softmax((128 * K, 1025), -1, f16),
    "awkward/softmax32000_bf16": lambda m: m.softmax((4 * K, 32000), -1, bf16),
    "awkward/softmax1000_f64": lambda m: m.softmax((32 * K, 1000), -1, f64),
    "awkward/softmax_one_row_f32": lambda m: m.softmax((64 * M,), 0, f32),
    "awkward/softmax_columns49_f32": lambda m: m.softmax((1000, 1000, 49), 1, f32),
    "awkward/softmax_classes150_bf16": lambda m: m.softmax((4, 150, 512, 512), 1, bf16),
    "awkward/softmax_back197_f32": lambda m: m.softmax_backward((256 * K, 197), -1, f32),
    "awkward/sum_rows3_f32": lambda m: m.scatter((16 * M, 3), M, f32),
    "awkward/sum_rows16_hot_f32": lambda m: m.scatter((4 * M, 16), 100_000, f32, pattern="hot"),
    "awkward/sum_rows47_f16": lambda m: m.scatter((2 * M, 47), 100_000, f16),
    "awkward/sum_rows64_10k_f32": lambda m: m.scatter((10_000, 64), 2000, f32),
    "awkward/sum_rows64_100k_f32": lambda m: m.scatter((100_000, 64), 10_000, f32, pattern="zipf"),
    "awkward/sum_rows32_f64": lambda m: m.scatter((2 * M, 32), 100_000, f64),
    "awkward/sum_hot_f32": lambda m: m.scatter((16 * M,), M, f32, pattern="hot"),
    "awkward/sum_sorted_f32": lambda m: m.scatter((16 * M,), 100_000, f32, pattern="sorted"),
    "awkward/sum_1k_bins_f64": lambda m: m.scatter((16 * M,), K, f64),
    "awkward/amax_100_bins_f32": lambda m: m.scatter((16 * M,), 100, f32, "amax"),
    "awkward/mean_100k_bins_bf16": lambda m: m.scatter((16 * M,), 100_000, bf16, "mean"),
    "awkward/count_20k_bins_i32": lambda m: m.bincount(64 * M, 20_000, i32),
    # Jobs so small that their time is the cost of a call.
    "call/copy": lambda m: m.transpose_into((64, 64), f32),
    "call/fill": lambda m: m.fill((64, 64), 60, f32),
    "call/gather": lambda m: m.gather_rows((64, 64), 128, f32),
    "call/softmax": lambda m: m.softmax((64, 64), -1, f32),
    "call/scatter": lambda m: m.update(64, (128, 64), f32),
    "call/bincount": lambda m: m.bincount(K, 64, i64),
    **arithmetic.WORKLOADS,
    **products.WORKLOADS,
}


def build(name: str, device: torch.device, shrink: int | Fraction) -> Case:
    """The same inputs on every run. The jobs that measure latency are never shrunk."""
    torch.manual_seed(0)
    return WORKLOADS[name](
        Maker(device, 1 if name.startswith(("latency/", "small/", "call/", "launch/")) else shrink)
    )
