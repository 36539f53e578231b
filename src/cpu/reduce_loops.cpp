#include "cpu/reduce_loops.h"

#include "cpu/convert.h"

namespace strew::cpu {
namespace {

template <typename Op, typename T>
void reduce_rows(Matrix table, Matrix values, const int64_t* rows, int64_t count, int64_t width) {
  const auto each_row = [&](auto reduce_row) {
    for (int64_t i = 0; i < count; ++i) {
      if (rows[i] == kSkipped) continue;
      reduce_row(static_cast<T*>(table.data) + rows[i] * table.row_stride,
                 static_cast<const T*>(values.data) + i * values.row_stride);
    }
  };
  if (width == 1) {
    each_row([](T* to, const T* from) { *to = Op::apply(*to, *from); });
  } else if (table.column_stride == 1 && values.column_stride == 1) {
    each_row([&](T* __restrict to, const T* from) {
      for (int64_t c = 0; c < width; ++c) to[c] = Op::apply(to[c], from[c]);
    });
  } else {
    each_row([&](T* to, const T* from) {
      for (int64_t c = 0; c < width; ++c) {
        T& target = to[c * table.column_stride];
        target = Op::apply(target, from[c * values.column_stride]);
      }
    });
  }
}

template <typename T>
void scale_run(void* values, int64_t count, const Value& alpha) {
  auto* run = static_cast<T*>(values);
  const auto factor = alpha.as<T>();
  for (int64_t i = 0; i < count; ++i) run[i] = Prod::apply(run[i], factor);
}

template <typename Op, typename T>
void settle_row(void* row, int64_t stride, const void* totals, int64_t width, int64_t count,
                const ScatterOptions& options) {
  const bool include_self = options.include_self;
  const bool mean = options.reduce == Reduce::Mean;
  for (int64_t c = 0; c < width; ++c) {
    T& target = static_cast<T*>(row)[c * stride];
    target = settle<Op>(target, static_cast<const Wide<T>*>(totals)[c], count, include_self, mean);
  }
}

template <typename Op, typename T>
void rank_row(int64_t* winners, int64_t position, const void* values, const void* totals,
              int64_t width) {
  for (int64_t c = 0; c < width; ++c) {
    if (Op::beats(static_cast<const T*>(values)[c], static_cast<const T*>(totals)[c])) {
      winners[c] = position;
    }
  }
}

}  // namespace

ReduceLoops loops_for(Reduce reduce, DType dtype) {
  if (reduce == Reduce::Set) {
    return visit_word(size_of(dtype), [&]<typename W> {
      return ReduceLoops{dtype, reduce_rows<Set, W>, nullptr, nullptr, rank_row<Set, W>};
    });
  }
  return visit_dtype(dtype, [&]<typename T> {
    return visit_reducer<T>(reduce, [&]<typename Op> {
      ReduceLoops loops{wide_dtype(dtype), reduce_rows<Op, Wide<T>>, scale_run<Wide<T>>,
                        settle_row<Op, T>, nullptr};
      if constexpr (kSame<Op, Min> || kSame<Op, Max>) loops.rank = rank_row<Op, Wide<T>>;
      return loops;
    });
  });
}

}  // namespace strew::cpu
