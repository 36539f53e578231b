#pragma once

#include "backend/cuda/kernels/groups/terms.cuh"
#include "backend/cuda/kernels/softmax/softmax.cuh"

namespace strew::kernels {

// dot_rows: for each entry, the dot product of its group's row of the table and its own row.
//
// Work:      a team takes one head of kLines neighbouring members. Most are of one group, so
//            the table's row comes from the cache, and only the entries' own rows from memory.
// Requires:  packs above 1 are aligned in the values and the table. What `Team::merge` does.
// Result:    the same bits for the same kCount and team. Zero for no group, or for a bad row.
// Compiled:  per T and kCount.
template <typename T, int kCount, int kLines>
__global__ void __launch_bounds__(kThreads) dot_rows(const __grid_constant__ DotArgs args) {
  using Elements = Pack<T, kCount>;
  const Team team(args.team);
  const i64 first = team.number<i64>() / args.heads * kLines;
  const i64 head = team.number<i64>() % args.heads;
  const T* const values = static_cast<const T*>(args.values) + head * args.head_stride[kValues];
  const T* const table = static_cast<const T*>(args.table) + head * args.head_stride[kTable];
  T* const out = static_cast<T*>(args.products) + head * args.head_stride[kIndex];

  Member members[kLines];
  i64 rows[kLines];
#pragma unroll
  for (int u = 0; u < kLines; ++u) {
    members[u] = load_constant(args.members + min(first + u, i64{args.entries} - 1));
    rows[u] = row_in(args.rows, members[u].position);
  }
  const auto has_group = [&](int u) { return members[u].group < args.groups; };
  const auto has_row = [&](int u) {
    return static_cast<u64>(rows[u]) < static_cast<u64>(args.rows.source.bound);
  };
  const auto load = [](const T* at) {
    return load_constant(reinterpret_cast<const Elements*>(at));
  };

  DotProducts<Wide<T>, kLines> products;
  for (i64 pack = team.member(); pack < args.packs; pack += team.members()) {
    Elements own[kLines] = {};
    Elements of_group[kLines] = {};
#pragma unroll
    for (int u = 0; u < kLines; ++u) {
      if (!has_group(u) || !has_row(u)) continue;
      own[u] = load(values + rows[u] * args.rows.source.stride + pack * args.value_stride);
      of_group[u] = load(table + members[u].group * args.table_stride + pack * args.column_stride);
    }
#pragma unroll
    for (int u = 0; u < kLines; ++u) {
#pragma unroll
      for (int i = 0; i < kCount; ++i) {
        products.add(u, convert<Wide<T>>(own[u][i]), convert<Wide<T>>(of_group[u][i]));
      }
    }
  }

  products = team.merge(products, Cluster());
#pragma unroll
  for (int u = 0; u < kLines; ++u) {
    if (team.member() != 0 || first + u >= args.entries) break;
    out[members[u].position * args.product_stride] = convert<T>(products.total[u]);
    if (has_group(u) && !has_row(u))
      report_bad_index(args.rows.source, rows[u], members[u].position);
  }
}

}  // namespace strew::kernels
