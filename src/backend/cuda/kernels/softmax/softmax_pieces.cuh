#pragma once

#include "backend/cuda/kernels/groups/pieces.cuh"
#include "backend/cuda/kernels/softmax/softmax.cuh"
#include "backend/gpu/kernels/softmax.h"

namespace strew::kernels {

/// Summarises one pack of lines for each group, for `fold_pieces`.
template <typename Form, typename T, int kCount>
struct Summarising {
  using Summary = typename Form::Summary;
  using Elements = Pack<T, kCount>;
  static constexpr bool kLastOnly = false;

  struct alignas(GroupForm<Form>) Total : Summary {
    static Total identity() { return {}; }
    void add(const Total& later) { this->merge(later); }
  };

  struct Term {
    u32 add_to(Total& total, const GroupSoftmaxArgs& /*args*/) const {
#pragma unroll
      for (int l = 0; l < kCount; ++l) {
        total.Summary::add(l, convert<Wide<T>>(packs[0][l]),
                           convert<Wide<T>>(packs[Form::kReadsSaved ? 1 : 0][l]));
      }
      return 1;
    }

    Elements packs[Form::kReadsSaved ? 2 : 1];
  };

  static void open(u32 /*group*/) {}
  static u8 row_at(u32 /*position*/) { return 0; }
  Term term_at(u32 position, u8 /*row*/) const {
    Term term{{load_constant(row_of<const Elements>(input, position, args.input_pitch))}};
    if constexpr (Form::kReadsSaved) {
      term.packs[1] = load_constant(row_of<const Elements>(saved, position, args.saved_pitch));
    }
    return term;
  }
  void settle(u32 group, const Total& total, u32 /*entries*/) const {
    forms[u64{group} * args.packs] = {Form(total, args.safe)};
  }

  const GroupSoftmaxArgs& args;
  const T* input;
  const T* saved;
  GroupForm<Form>* forms;
};

// softmax_pieces: one level of the first half of a softmax of groups, which summarises each.
//
// Work:      `fold_pieces`, with kCount lines to a thread.
// Requires:  packs above 1 are aligned. Fewer than 2^32 threads.
// Result:    fixed by the members alone. The form of an empty group is not written.
// Compiled:  per form, T, kCount, kFromPieces and class of walk.
template <bool kLog, bool kBackward, typename T, int kCount, bool kFromPieces, typename Walk>
__global__ void __launch_bounds__(kThreads, kBackward ? 3 : 4)
    softmax_pieces(const __grid_constant__ GroupSoftmaxArgs args,
                   const __grid_constant__ Walk packs) {
  using Form = FormOf<kLog, kBackward, T, T, kCount>;
  const auto at = own_lane(packs);
  const Summarising<Form, T, kCount> fold{
      args, in_register(operand<T>(packs, kInput) + at[kInput]),
      in_register(operand<T>(packs, kSaved) + at[kSaved]),
      static_cast<GroupForm<Form>*>(args.summaries) + at[kSerial]};
  fold_pieces<kFromPieces>(args.pieces, args.packs, 0, fold);
}

}  // namespace strew::kernels
