#include "math/elementwise/terms.h"

namespace strew::math {
namespace {

using gpu::has_words;
using kernels::kThreads;

// In a tile. With shorter sides, neighbouring threads share their sectors anyway.
constexpr int64_t kShortestRow = 32;
constexpr int64_t kShortestColumn = 8;
constexpr int kRowsOfAThread = 4;

// The walk over a map's result, and where each term lies in it.
struct MapPlan {
  MapPlan(const View& out, std::span<const Term> all) : terms(all) {
    walk = walk_over(out.shape(), {&out});
    for (int t = 0; t < std::ssize(terms); ++t) {
      if (const auto* view = std::get_if<ConstView>(&terms[t])) {
        place(t, out, Operand(*view),
              [&](int d) { return broadcast_stride(*view, d, out.rank()); });
        widest = std::max(widest, size_of(view->dtype()));
      } else if (const auto* counter = std::get_if<Counter>(&terms[t])) {
        place(t, out, {reinterpret_cast<void*>(counter->first), DType::UInt8},
              [&](int d) { return counter->strides[d]; });
      }
    }
    widest = std::max(widest, size_of(out.dtype()));
    walk.simplify();
  }

  // Terms of one layout share an operand.
  void place(int t, const View& out, Operand first, const auto& stride_along) {
    const auto for_each_axis = [&](const auto& visit) {
      for (int d = out.rank(), a = 0; d-- > 0;) {
        if (out.size(d) != 1) visit(walk.axes[a++], stride_along(d));
      }
    };
    for (int k = 1; k < used; ++k) {
      bool is_same = walk.operands[k].size() == first.size();
      for_each_axis([&](Axis& axis, int64_t stride) { is_same &= axis.stride[k] == stride; });
      if (!is_same) continue;
      operand[t] = k;
      distance[t] = first.address - walk.operands[k].address;
      return;
    }
    if (used == kOperands) fail<UnsupportedError>("a map has more than three layouts of terms");
    for_each_axis([&](Axis& axis, int64_t stride) { axis.stride[used] = stride; });
    walk.operands[used] = first;
    operand[t] = used++;
  }

  std::span<const Term> terms;
  Walk walk;
  int used = 1;
  int widest = 1;
  std::array<int, kMostTerms> operand{};
  std::array<uint64_t, kMostTerms> distance{};
};

// As `has_words`, for any `count` steps from a multiple of it on, even across the ends of rows.
bool has_flat_words(const Walk& walk, int k, int count) {
  const auto moves = [&](const Axis& axis) { return axis.stride[k] != 0; };
  return std::ranges::all_of(walk.axes, moves) && walk.is_packed(k) &&
         walk.operands[k].address / walk.operands[k].size() % count == 0;
}

// The axis along which some term is dense, if its elements lie sectors apart along the first.
int crossed_axis(const Walk& walk) {
  if (walk.axes[0].extent < kShortestRow) return 0;
  for (int k = 1; k < kOperands; ++k) {
    if (std::abs(walk.axes[0].stride[k]) * walk.operands[k].size() < gpu::kSectorBytes) continue;
    for (int d = 1; d < walk.axes.size(); ++d) {
      if (walk.axes[d].stride[k] == 1 && walk.axes[d].extent >= kShortestColumn) return d;
    }
  }
  return 0;
}

class MapLaunch {
 public:
  MapLaunch(const MapPlan& plan, const Walk& piece) : plan_(plan), walk_(piece) {
    const int crossed = crossed_axis(walk_);
    is_tiled_ = crossed != 0;
    if (is_tiled_) std::swap(walk_.axes[1], walk_.axes[crossed]);
    count_ = std::min(kWidestWord / plan.widest, is_tiled_ ? 8 : 16);
    while (count_ > 1 && !is_word(kOut)) count_ /= 2;
    rows_ = std::min(kRowsOfAThread, kWidestWord / plan.widest);
  }

  void run(Op op, DType type, Variant variant, const Footprint& footprint, Queue& queue) const {
    kernels::MapArgs args{};
    Digits types, sources, operands;
    int loaded_bytes = 0;
    for (int t = 0; t < std::ssize(plan_.terms); ++t) {
      const Source source = source_of(t);
      sources.set(t, source);
      operands.set(t, plan_.operand[t]);
      args.terms[t].low = plan_.distance[t];
      if (const auto* number = std::get_if<Scalar>(&plan_.terms[t])) {
        args.terms[t] = wide_number(*number, op, type, variant).as<kernels::Bits>();
      } else if (const auto* view = std::get_if<ConstView>(&plan_.terms[t])) {
        types.set(t, view->dtype());
        if (source != Source::FromElement || count_ == 1) {
          loaded_bytes += count_ * size_of(view->dtype());
        }
      }
    }

    const int unroll = is_tiled_ ? rows_ : unroll_for(loaded_bytes, queue);
    Grid grid{.blocks = ceil_div(walk_.count(), int64_t{kThreads} * unroll * count_),
              .depth = int64_t{unroll} * count_};
    if (is_tiled_) {
      args.width = walk_.axes[0].extent;
      args.height = walk_.count() / args.width;
      args.tiles_across = ceil_div(args.width, kernels::kTilePacks * count_);
      grid.blocks =
          args.tiles_across * ceil_div(args.height, kThreads / kernels::kTilePacks * unroll);
    }
    const kernels::Map kernel{.map = {.op = op,
                                      .type = type,

                                      .terms = plan_.terms.size(),
                                      .term_types = types.digits,
                                      .sources = sources.digits,
                                      .count = count_,
                                      .unroll = unroll,
                                      .variant = variant},
                              .out_type = walk_.operands[kOut].dtype,
                              .term_operands = operands.digits,
                              .rank = walk_.axes.size(),
                              .tiled = is_tiled_};
    queue.launch(Launch(kernel, grid, args, unranked(walk_)).touching(footprint));
  }

 private:
  bool is_word(int k) const {
    return has_words(walk_, k, count_) || (!is_tiled_ && has_flat_words(walk_, k, count_));
  }

  Source source_of(int t) const {
    if (std::holds_alternative<Scalar>(plan_.terms[t])) return Source::FromNumber;
    if (std::holds_alternative<Counter>(plan_.terms[t])) return Source::FromCounter;
    const int k = plan_.operand[t];
    const auto keeps_alignment = [&](int count) {
      return plan_.distance[t] % (count * walk_.operands[k].size()) == 0;
    };
    if (is_tiled_ && has_words(walk_, k, rows_, 1) && keeps_alignment(rows_)) {
      return Source::FromCrossedWords;
    }
    if (count_ == 1 || (is_word(k) && keeps_alignment(count_))) return Source::FromWord;
    const Axis& row = walk_.axes[0];
    const bool stays_in_row = row.extent % count_ == 0 || walk_.axes.size() == 1;
    return row.stride[k] == 0 && stays_in_row ? Source::FromElement : Source::FromEach;
  }

  const MapPlan& plan_;
  Walk walk_;
  bool is_tiled_;
  // The elements in a pack, and in a tile the rows that a thread takes.
  int count_;
  int rows_;
};

}  // namespace

void map(const View& out, Op op, DType type, std::span<const Term> terms, Queue& queue) {
  check_domain(op, type);
  Variant variant = variant_for({type, out.dtype()}, queue);
  Footprint footprint;
  footprint.writes(out);
  for (const Term& term : terms) {
    if (const auto* view = std::get_if<ConstView>(&term)) {
      footprint.reads(*view);
      variant = std::max(variant, variant_for({view->dtype()}, queue));
    }
  }
  const MapPlan plan(out, terms);
  gpu::for_each_launch(plan.walk, queue, [&](const Walk& piece) {
    MapLaunch(plan, piece).run(op, type, variant, footprint, queue);
  });
}

}  // namespace strew::math
