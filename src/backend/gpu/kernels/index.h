// The kernels that follow an index as it is: gather, scatter and bincount.
#pragma once

#include "backend/gpu/kernels/bad_index.h"
#include "backend/gpu/kernels/common.h"

namespace strew::kernels {

/// The destinations that a table holds. Entries for other ones are skipped.
struct Window {
  i64 start;
  i64 size;
};

/// The indexed dimension of a table.
struct TableArgs {
  i64 bound;
  i64 stride;
  Window window;
  BadIndex* record;
  /// A host address, only ever copied.
  const char* op;
  /// What a negative index has added to it: the bound if it wraps, and otherwise 0.
  i64 wrap;
  i64 padding;
  Flag has_padding;
  i32 dim;
};

struct GatherWords {
  static constexpr char kName[] = "gather_words";
  using Arguments = TableArgs;

  Constant<DType> type;
  Constant<DType> index_type;
  Constant<int> unroll;
  ShaderConstant<bool> lenient;
};

/// As in `RavelPlan`.
struct RavelArgs {
  TableArgs axis;
  i64 origin;
  i64 divisor;
  i64 extent;
};

struct IndexRavel {
  static constexpr char kName[] = "index_ravel";
  using Arguments = RavelArgs;

  Constant<DType> offset_type;
  Constant<DType> index_type;
  Constant<int> unroll;
  /// Whether it adds to what the offsets hold, rather than to the origin.
  Constant<bool> adds;
  Constant<bool> divides;
};

/// As in `BucketPlan`.
struct BucketArgs {
  Bits low;
  Bits high;
  i32 bins;
};

struct IndexBucket {
  static constexpr char kName[] = "index_bucket";
  using Arguments = BucketArgs;

  Constant<DType> bin_type;
  Constant<DType> type;
  Constant<int> unroll;
  ShaderConstant<Variant> variant;
};

/// What a scatter does to its values.
struct ValueArgs {
  /// Stands for every value, if there are none in memory.
  Bits constant;
  Bits alpha;
  Flag has_alpha;
  Flag conjugate;
  Flag include_self;
  Flag mean;
};

struct ScatterSettle {
  static constexpr char kName[] = "scatter_settle";
  using Arguments = ValueArgs;

  Constant<Reduce> reduce;
  Constant<DType> type;
  /// The elements in a pack, and the packs that a thread takes.
  Constant<int> count;
  Constant<int> unroll;
  ShaderConstant<Variant> variant;
};

/// An exact sum of float32 is an integer count of 2^-149 in limbs of 32 bits, of which 277 span
/// float32 and the rest hold carries. One more word has flags for what an integer cannot say.
inline constexpr int kLimbs = 10;
inline constexpr int kExactWords = kLimbs + 1;
/// A limb starts halfway, so that a sum that changes sign does not borrow from all higher ones.
inline constexpr u32 kLimbBias = 1U << 31;
inline constexpr u32 kNegativeZero = 1U << 31;
/// The flags. A NaN sets both infinities. Without `kNotNegativeZero`, a sum of zero is -0.0.
inline constexpr u32 kNotNegativeZero = 1;
inline constexpr u32 kPositiveInfinity = 2;
inline constexpr u32 kNegativeInfinity = 4;

/// A sum in global memory can afford only one atomic for each term. So it is kept in bands: int64
/// counts of 2^(kBandBits * b - 149), of which a term adds under 2^36 to the one that its exponent
/// lies in. One more counts the infinities, with the negative ones in its upper half.
inline constexpr int kBandBits = 13;
inline constexpr int kBands = 20;

struct RoundArgs {
  /// In bands, each has a number for every lane of every bin.
  const i64* sums;
  /// Bands cannot tell a sum of +0.0 from none. This is set if that matters to any cell.
  u32* in_doubt;
  float* table;
  i64 stride;
  i64 bins;
  i64 lanes;
  i64 lane_stride;
};

struct BincountRound {
  static constexpr char kName[] = "bincount_round";
  using Arguments = RoundArgs;

  Constant<bool> banded;
};

struct ZerosArgs {
  TableArgs table;
  const u32* in_doubt;
  /// Those that a thread takes.
  u32 steps;
};

struct ScatterZeros {
  static constexpr char kName[] = "scatter_zeros";
  using Arguments = ZerosArgs;

  Constant<DType> value_type;
  Constant<DType> index_type;
  ShaderConstant<bool> lenient;
};

}  // namespace strew::kernels
