// The elementwise kernels, declared as gpu/kernels/types.h describes.
#pragma once

#include "backend/vulkan/kernels/declarations.h"
#include "strew/detail/math/elementwise.h"

namespace strew::math::kernels {

using namespace strew::vulkan::kernels;

inline constexpr int kTermSlots = 6;
static_assert(kTermSlots == kMostTerms);
/// The first so many terms may be counters, or views that need a cast.
inline constexpr int kCastTerms = 3;

/// How a thread comes by a term's elements for one pack of the result.
enum class Source : u8 {
  /// Among the arguments: the same for the whole launch, or for one run of a list.
  FromNumber,
  FromRunsNumber,
  FromCounter,
  /// In memory: as one aligned word, as one element for the whole pack, or one at a time.
  FromWord,
  FromElement,
  FromEach,
  /// Each word holds one element of each of the thread's packs.
  FromCrossedWords,
};

struct MapConstants {
  Constant<Op> op;
  Constant<DType> type;

  Constant<int> terms;
  /// These two have a hexadecimal digit for each term.
  Constant<int> term_types;
  Constant<int> sources;
  /// The elements in a pack, and the packs that a thread takes.
  Constant<int> count;
  Constant<int> unroll;
  Constant<Variant> variant;
};

struct MapArgs {
  /// A number, in the wide dtype. Otherwise, how far a term lies past its operand of the walk.
  Bits terms[kTermSlots];
  /// For tiles: the extent of the first axis, that of all the others, and the tiles along the
  /// first.
  u32 width;
  u32 height;
  u32 tiles_across;
};

/// The packs along a row of a tile.
inline constexpr int kTilePacks = 8;

struct Map {
  static constexpr char kName[] = "map";
  using Arguments = MapArgs;

  MapConstants map;
  Constant<DType> out_type;
  /// A hexadecimal digit for each term: its operand of the walk.
  Constant<int> term_operands;
  Constant<int> rank;
  Constant<bool> tiled;
};

/// One dense run of a list, with the matching runs of the other lists.
struct RunArgs {
  const void* data[kTermSlots];
  u64 number;
  u32 count;
  /// The workgroups that this run and the earlier ones take.
  u32 end;
};

/// As many as fit among a kernel's arguments.
inline constexpr int kListRuns = 34;

struct RunTable {
  RunArgs runs[kListRuns];
  u32 count;
  u32 padding;
};

struct MapListsArgs {
  RunTable table;
  Bits terms[kTermSlots];
};

/// A run's data are the result's and then the terms'.
struct MapLists {
  static constexpr char kName[] = "map_lists";
  using Arguments = MapListsArgs;

  MapConstants map;
};

struct NormListsArgs {
  RunTable table;
};

/// A run's data are its elements, and where the sums of its workgroups go.
struct NormLists {
  static constexpr char kName[] = "norm_lists";
  using Arguments = NormListsArgs;

  Constant<Fold> fold;
  Constant<DType> type;
  Constant<int> count;
  Constant<int> unroll;
  Constant<Variant> variant;
};

/// A run's data in an optimiser's step.
inline constexpr int kParameter = 0;
inline constexpr int kGradient = 1;
inline constexpr int kFirstMoment = 2;
inline constexpr int kSecondMoment = 3;
inline constexpr int kLargestSecondMoment = 4;
inline constexpr int kStepCount = 5;

/// Its numbers are the bits of floats of the kernel's precision.
struct StepArgs {
  RunTable table;
  u64 rate;
  u64 weight_decay;
  u64 epsilon;
  u64 beta[2];
  /// 1 - beta and its logarithm, which a float32 beta is too coarse to give.
  u64 complement[2];
  u64 log_beta[2];
  const void* device_rate;
  const void* gradient_scale;
  const void* found_infinity;
  Flag maximises;
  Flag is_nesterov;
  Flag is_first;
};

struct OptimiserStep {
  static constexpr char kName[] = "optimiser_step";
  using Arguments = StepArgs;

  Constant<Optimiser> optimiser;
  Constant<DType> type;
  /// How many of a run's data, from `kParameter` on, are lists of elements.
  Constant<int> lists;
  Constant<int> count;
  Constant<int> unroll;
  Constant<Variant> variant;
};

}  // namespace strew::math::kernels
