// The kernels of matrix products, convolutions and attention.
#pragma once

#include "backend/vulkan/kernels/declarations.h"

namespace strew::math::kernels {

using namespace strew::vulkan::kernels;

/// The operands of a product: result = alpha * left * right + beta * addend.
inline constexpr int kOfResult = 0;
inline constexpr int kOfLeft = 1;
inline constexpr int kOfRight = 2;
inline constexpr int kOfAddend = 3;

/// Its indices. The batch is its walk.
inline constexpr int kByRow = 0;
inline constexpr int kByColumn = 1;
inline constexpr int kByDepth = 2;
inline constexpr int kByBatch = 3;

inline constexpr int kMostIndexAxes = 4;

/// As `DeviceAxis`, in elements. It also moves a position in a convolution's image.
struct IndexAxis {
  i32 leap[kOperands];
  i32 move[3];
  u32 multiplier;
  u32 shift;
};

struct ProductIndex {
  IndexAxis axes[kMostIndexAxes];
  u32 count;
};

struct ProductArgs {
  /// Packs of the wide dtype.
  Bits alpha;
  Bits beta;
  /// From the result of one part of the depth to that of the next.
  i64 part_pitch;
  ProductIndex by[3];
  /// The position in the image at which the indices start, and its size. Outside it are zeros.
  i32 corner[3];
  u32 image[3];
  u32 parts;
  u32 part_depth;
  /// How many tiles, or teams, cover the rows and the columns of a matrix, and the batch.
  u32 down;
  u32 across;
  u32 matrices;
  /// The strides of a pack along the batch.
  i32 result_step;
  i32 addend_step;
  TeamShape team;
  Flag scales;
};

struct ProductConstants {
  Constant<DType> type;
  /// Also that of the addend.
  Constant<DType> result_type;
  /// A hexadecimal digit for each index: its axes.
  Constant<int> ranks;
  /// The operand that is an image, if that has any dimensions.
  Constant<int> image;
  Constant<int> image_rank;
  Constant<bool> has_addend;
  /// Whether four results are an aligned word, and likewise their addends.
  Constant<bool> packs_result;
  Constant<bool> packs_addend;
  Constant<Variant> variant;
};

/// The rows, and the columns, of fragments that a subgroup holds.
inline constexpr int kMostFragments = 4;

/// How a workgroup holds a tile of results, as tile.glsl describes.
struct TileConstants {
  Constant<int> tile_rows;
  Constant<int> tile_columns;
  Constant<int> tile_depth;
  Constant<int> held_rows;
  Constant<int> held_columns;
  /// A byte each for the rows, the columns and the depth of what a worker multiplies at once.
  Constant<int> unit;
};

/// How the packs of a factor lie: an `Access`, and these bits.
inline constexpr int kAlongDepth = 4;
/// The depth ends within a pack.
inline constexpr int kEndsInPack = 8;

struct MultiplyTiles {
  static constexpr char kName[] = "multiply_tiles";
  using Arguments = ProductArgs;

  ProductConstants product;
  TileConstants tile;
  Constant<int> left_packs;
  Constant<int> right_packs;
};

struct MultiplyDirect {
  static constexpr char kName[] = "multiply_direct";
  using Arguments = ProductArgs;

  ProductConstants product;
  /// The index along which aligned packs of `count` lie.
  Constant<int> along;
  Constant<int> count;
  /// The rows that a team takes.
  Constant<int> held;
  Constant<int> unroll;
  Constant<bool> exchanges;
  /// If not, it only sums the right factor.
  Constant<bool> has_left;
};

/// The queries, and the keys, that attention takes at once, and the threads of `attend`.
inline constexpr int kAttentionTile = 64;
inline constexpr int kAttentionThreads = 128;

/// What a launch of `attend` finds.
enum class Attended : u8 { Mixture, QueryGradient, KeyGradients };

/// [batch, heads, places, width], with dense rows.
struct Heads {
  const void* first;
  i64 batch_pitch;
  i64 head_pitch;
  i64 pitch;
};

struct AttendArgs {
  Heads query;
  Heads key;
  Heads value;
  Heads mask;
  Heads grad;
  /// The second is the gradient of the values.
  Heads results[2];
  /// For each query, the pair that `attend` describes, and a float32 that is grad . mixture.
  void* totals;
  const void* overlaps;
  i64 mask_step;
  u64 seed;
  u64 call;
  u32 batch;
  u32 heads;
  /// The heads of the query that share a key's.
  u32 group;
  u32 queries;
  u32 keys;
  u32 key_width;
  u32 value_width;
  /// The workgroups that share the width of a result.
  u32 parts;
  /// Those that share a query's keys, and the keys of each. The results of several pieces follow
  /// one another as more of the batch.
  u32 pieces;
  u32 piece_keys;
  /// A weight is dropped if its random word is below this.
  u32 drop_below;
  float boost;
  float scale;
  Flag is_causal;
};

struct AttentionConstants {
  Constant<Attended> attended;
  Constant<DType> type;
  Constant<DType> result_type;
  /// Whether every row is whole aligned packs.
  Constant<bool> in_packs;
  Constant<bool> has_mask;
  Constant<DType> mask_type;
  Constant<Access> mask_access;
  Constant<bool> drops;
};

struct Attend {
  static constexpr char kName[] = "attend";
  using Arguments = AttendArgs;

  AttentionConstants attention;
  TileConstants tile;
  /// The tiles that a workgroup holds of each result.
  Constant<int> slabs;
};

/// The fragments that a subgroup holds of each of its own two rows, and of each result.
inline constexpr int kMostOwnFragments = 16;
inline constexpr int kMostResultFragments = 8;
/// As many weights take the room of the widest `Total`.
inline constexpr int kMostVisited = 32;

struct AttendFragments {
  static constexpr char kName[] = "attend_fragments";
  using Arguments = AttendArgs;

  AttentionConstants attention;
  /// What every row is padded to, and the columns that a workgroup holds of each result.
  Constant<int> width;
  Constant<int> held;
  /// The rows that it visits at once.
  Constant<int> visited;
  /// As in `TileConstants`.
  Constant<int> unit;
  Constant<bool> is_emulated;
  Constant<Variant> variant;
};

struct AttendMergeArgs {
  Heads result;
  void* totals;
  /// Dense float32, from `attend`: [pieces, batch, heads, queries], then the width or the pair.
  const void* mixtures;
  const void* piece_totals;
  u32 pieces;
  /// The queries of all the batch and heads.
  u32 rows;
  u32 heads;
  u32 queries;
  u32 width;
};

struct AttendMerge {
  static constexpr char kName[] = "attend_merge";
  using Arguments = AttendMergeArgs;

  Constant<DType> type;
};

}  // namespace strew::math::kernels
