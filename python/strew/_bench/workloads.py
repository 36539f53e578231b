"""The workloads that strew's speed is stated on."""

from collections.abc import Callable

import torch

from strew._bench.case import Case
from strew._bench.inputs import K, M, bf16, c64, f16, f32, i32, i64, u8
from strew._bench.maker import Maker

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
    "scatter/sum_rows_zipf_f32": lambda m: m.scatter((4 * M, 128), 256 * K, f32, law="zipf"),
    "scatter/sum_rows_sorted_f32": lambda m: m.scatter((4 * M, 128), 256 * K, f32, law="sorted"),
    "scatter/sum_rows_bf16": lambda m: m.scatter((4 * M, 128), 256 * K, bf16),
    "scatter/mean_rows_f32": lambda m: m.scatter((4 * M, 64), 256 * K, f32, "mean"),
    "scatter/amax_rows_f32": lambda m: m.scatter((4 * M, 64), 256 * K, f32, "amax"),
    "scatter/moe_combine_bf16": lambda m: m.scatter((64 * K, 4096), 16 * K, bf16),
    "scatter/sum_1k_bins_f32": lambda m: m.scatter((64 * M,), K, f32),
    "scatter/sum_1m_bins_f32": lambda m: m.scatter((64 * M,), M, f32),
    "ordered/sum_rows_f32": lambda m: m.scatter((4 * M, 128), 256 * K, f32, ordered=True),
    "ordered/sum_rows_zipf_f32": lambda m: m.scatter(
        (4 * M, 128), 256 * K, f32, law="zipf", ordered=True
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
}


def build(name: str, device: torch.device, for_cpu: bool) -> Case:
    """A CPU gets an eighth of each job, except those that measure latency."""
    torch.manual_seed(0)
    shrink = 8 if for_cpu and not name.startswith("latency/") else 1
    return WORKLOADS[name](Maker(device, shrink))
