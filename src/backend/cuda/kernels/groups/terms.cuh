// What one member adds to its group, for each `TermSource`. A term's constructor only starts its
// loads, so that several are in flight before `add_to`, which returns how many entries it added.
#pragma once

#include "backend/cuda/kernels/common/bad_index.cuh"
#include "backend/cuda/kernels/common/values.cuh"
#include "backend/gpu/kernels/groups.h"

namespace strew::kernels {

template <typename T, typename Row>
T* row_of(const void* first, Row row, i64 pitch) {
  return reinterpret_cast<T*>(reinterpret_cast<u64>(first) + row * pitch);
}

inline i64 row_in(const RowList& rows, i64 position) {
  const i64 place = position * rows.stride;
  return rows.is_long ? load_constant(static_cast<const i64*>(rows.data) + place)
                      : load_constant(static_cast<const i32*>(rows.data) + place);
}

template <TermSource kSource, typename Value, int kCount, typename Total>
class Term;

template <typename Value, int kCount, typename Total>
class Term<TermSource::Rows, Value, kCount, Total> {
 public:
  Term() = default;
  Term(const ReduceArgs& args, const Value* values, u32 position) : position_(position) {
    const auto* const row = row_of<const Values>(values, position, args.row_pitch);
    // A narrower pack may share its sector with another entry's.
    pack_ = sizeof(Values) == 16 ? load_streaming(row) : load_constant(row);
  }

  u32 add_to(Total& total, const ReduceArgs& args) const {
    total.add(prepared<typename Total::Op, typename Total::Number>(args.values, pack_), position_);
    return 1;
  }

 private:
  using Values = Pack<Value, kCount>;
  Values pack_;
  u32 position_;
};

/// For `TermSource::PickedRows`. `Row` is the type of the second index, or u8 if there is none.
template <typename Value, int kCount, typename Total, typename Row, bool kWeighs>
class PickedTerm {
 public:
  PickedTerm() = default;
  /// `picked` is the second index at `position`. If it is bad, `bad_position` gets that position.
  PickedTerm(const ReduceArgs& args, const Value* values, const Value* weights, u32 position,
             Row picked, u32& bad_position)
      : position_(position) {
    i64 row = position;
    if constexpr (!kSame<Row, u8>) {
      row = picked;
      is_valid_ = static_cast<u64>(row) < static_cast<u64>(args.rows.source.bound);
      if (!is_valid_) bad_position = position;
    }
    if (kWeighs) weight_ = load_constant(weights + position * args.weights_stride);
    if (is_valid_) pack_ = load_constant(row_of<const Values>(values, row, args.row_pitch));
  }

  u32 add_to(Total& total, const ReduceArgs& args) const {
    using Number = typename Total::Number;
    if (!is_valid_) return 0;
    auto numbers = converted<Number>(args.values, pack_);
    if constexpr (kWeighs) numbers = numbers.times(convert<Number>(weight_));
    total.add(numbers, position_);
    return 1;
  }

 private:
  using Values = Pack<Value, kCount>;

  Values pack_;
  u32 position_;
  Value weight_;
  bool is_valid_ = true;
};

template <typename Value, int kCount, typename Total>
class Term<TermSource::Carried, Value, kCount, Total> {
 public:
  Term() = default;
  Term(const ReduceArgs& /*args*/, const Value* /*values*/, u32 bits) : bits_(bits) {}

  u32 add_to(Total& total, const ReduceArgs& args) const {
    total.add(prepared<typename Total::Op, typename Total::Number>(
        args.values, leading<Pack<Value, 1>>({bits_, 0})));
    return 1;
  }

 private:
  u32 bits_;
};

template <typename Value, int kCount, typename Total>
class Term<TermSource::Constant, Value, kCount, Total> {
 public:
  Term() = default;
  Term(const ReduceArgs& /*args*/, const Value* /*values*/, u32 /*position*/) {}

  u32 add_to(Total& total, const ReduceArgs& args) const {
    total.add(prepared<typename Total::Op, typename Total::Number>(
        args.values, leading<Pack<Value, kCount>>(args.values.constant)));
    return 1;
  }
};

template <typename Value, int kCount, typename Total>
class Term<TermSource::Pieces, Value, kCount, Total> {
 public:
  Term() = default;
  Term(const Total* piece, u32 entries) : piece_(*piece), entries_(entries) {}

  template <typename Args>
  u32 add_to(Total& total, const Args& /*args*/) const {
    if (entries_ != 0) total.add(piece_);
    return entries_;
  }

 private:
  Total piece_;
  u32 entries_;
};

}  // namespace strew::kernels
