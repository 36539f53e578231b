// A thread's running reduction of kCount columns, and the terms on their way into it.
#include "vulkan/kernels/index.glsl"
#include "vulkan/kernels/reducers.glsl"

// As `Feed`.
const uint kRows = 0;
const uint kPickedRows = 1;
const uint kCarried = 2;
const uint kConstant = 3;
const uint kPieces = 4;

layout(constant_id = 4) const uint kReduce = kSum;
layout(constant_id = 5) const uint kTableType = kFloat32;
layout(constant_id = 6) const uint kValueType = kFloat32;
layout(constant_id = 7) const uint kCount = 4;
layout(constant_id = 8) const uint kFeed = kRows;
/// Whether it keeps the position of each column's winner.
layout(constant_id = 9) const bool kRanked = false;
/// Whether values are multiplied by alpha, or else by their weights.
layout(constant_id = 10) const bool kScales = false;
layout(constant_id = 11) const bool kWeighs = false;
/// Opaque, if there is no second index.
layout(constant_id = 12) const uint kRowsType = kBits8;
layout(constant_id = 13) const uint kUnroll = 4;
ARGUMENTS(ReduceArgs);

const uint kTotalType = kReduce == kSet ? kTableType : WIDE_DTYPE(kTableType);
const uint kTotalSize = SIZE_OF(kTotalType) < 4 ? 4 : SIZE_OF(kTotalType);
const uint kValueSize = SIZE_OF(kValueType);
const uint kNoWinner = ~0u;
/// Whether no term but a group's last counts. With a second index, a bad row might drop out.
const bool kLastOnly = kReduce == kSet && kFeed == kRows;

i64vec4 lane;
/// What the table held for the group.
uvec4 selves = uvec4(0);

uvec4 totals[kCount];
uint winners[kCount];
uint entries;

// Term u has a pack of values at u * kCount, or else a piece's totals from there on.
const uint kTermCells = kUnroll * kCount;
uvec4 terms[kTermCells];
uint term_winners[kTermCells];
uint positions[kUnroll];
bool has_row[kUnroll];
uvec4 weights[kUnroll];
/// The position of an entry whose row is a bad index.
uint bad_position = kNoStep;

void clear_totals() {
  UNROLLED for (uint i = 0; i < kCount; ++i) {
    totals[i] = identity(kReduce, kTotalType);
    winners[i] = kNoWinner;
  }
  entries = 0;
}

// Where a level keeps column `i` of a piece's total, with its winner behind it.
int64_t cell_of(Level level, uint piece, uint step, uint i) {
  const uint cell = (piece * kCount + i) * walk.count + step;
  return level.totals + int64_t(cell) * (kRanked ? 2 * kTotalSize : kTotalSize);
}

void store_piece(uint piece, uint step) {
  UNROLLED for (uint i = 0; i < kCount; ++i) {
    const int64_t cell = cell_of(args.pieces.next, piece, step, i);
    store(cell, kTotalSize, totals[i]);
    if (kRanked) store(cell + kTotalSize, 4, pack_of(winners[i]));
  }
}

int64_t row_at(uint position) {
  if (kRowsType == kBits8) return int64_t(position);
  return load_integer(args.rows + int64_t(position) * args.rows_stride, kRowsType);
}

/// Starts the loads for term `u`, that of member `number`, so that several are in flight at once.
void load_term(uint u, uint number, uint position, uint step) {
  positions[u] = position;
  const int64_t row = row_at(position);
  has_row[u] = kRowsType == kBits8 || is_below(row, args.source.bound);
  if (!has_row[u]) bad_position = position;
  if (kWeighs) {
    const int64_t own = args.weights + lane[kIndex] * int(kValueSize);
    weights[u] = load(own + int64_t(position) * args.weights_stride, kValueSize);
  }

  if (kFeed == kPieces) {
    UNROLLED for (uint i = 0; i < kCount; ++i) {
      const int64_t cell = cell_of(args.pieces.level, number, step, i);
      terms[u * kCount + i] = load(cell, kTotalSize);
      if (kRanked) term_winners[u * kCount + i] = load(cell + kTotalSize, 4).x;
    }
  } else if (kFeed == kCarried || kFeed == kConstant) {
    terms[u * kCount] = kFeed == kCarried ? pack_of(position) : pack_of(args.values.constant);
  } else if (has_row[u]) {
    terms[u * kCount] = load(lane[kValues] + row * args.row_stride, kCount * kValueSize);
  }
}

uvec4 number_of(uint u, uint i) {
  if (kFeed == kPieces) return terms[u * kCount + i];
  const uvec4 value = element(terms[u * kCount], kValueSize, i);
  const uvec4 number = prepared(args.values, kTotalType, kValueType, value);
  if (!kScales && !kWeighs) return number;
  return multiply(kTotalType, number,
                  kWeighs ? widened(kValueType, weights[u]) : pack_of(args.values.alpha));
}

/// Whether term `u` adds anything. A piece's position is the entries in it.
bool counts_as_term(uint u) {
  return kFeed == kPieces ? positions[u] != 0 : kRowsType == kBits8 || has_row[u];
}

void add_term(uint u) {
  entries += kFeed == kPieces ? positions[u] : 1;

  uvec4 numbers[kCount];
  bool meets_tiny = false;
  UNROLLED for (uint i = 0; i < kCount; ++i) {
    numbers[i] = number_of(u, i);
    meets_tiny = is_tiny(numbers[i].x | totals[i].x) || meets_tiny;
  }
  // One branch for the whole pack keeps subnormals off the usual path.
  if (sums(kReduce) && kTotalType == kFloat32 && !meets_tiny) {
    UNROLLED for (uint i = 0; i < kCount; ++i) totals[i].x = add_quickly(totals[i].x, numbers[i].x);
    return;
  }
  UNROLLED for (uint i = 0; i < kCount; ++i) {
    if (kRanked &&
        (winners[i] == kNoWinner || beats(kReduce, kTotalType, numbers[i], totals[i], false))) {
      winners[i] = kFeed == kPieces ? term_winners[u * kCount + i] : positions[u];
    }
    totals[i] = combine(kReduce, kTotalType, totals[i], numbers[i]);
  }
}

bool reads_self() { return kReduce != kSet && args.values.include_self != 0; }
int64_t target_of(uint group) { return lane[kTable] + int64_t(group) * args.table_stride; }

void open_group(uint group) {
  if (reads_self()) selves = load(target_of(group), kCount * SIZE_OF(kTableType));
}

void settle_group(uint group, uint step) {
  const bool include_self = reads_self();
  const int64_t first_winner = lane[kWinners] + int64_t(group) * args.winner_stride;
  const uint size = SIZE_OF(kTableType);
  uvec4 results = uvec4(0);
  UNROLLED for (uint i = 0; i < kCount; ++i) {
    const uvec4 self = element(selves, size, i);
    insert(results, size, i,
           settle(kReduce, kTableType, self, totals[i], int64_t(entries), include_self));
    if (kRanked && (!include_self ||
                    beats(kReduce, kTotalType, totals[i], widened(kTableType, self), false))) {
      store(first_winner + int64_t(i) * args.winner_column_stride, 8, pack_of(winners[i]));
    }
  }
  store(target_of(group), kCount * size, results);
}
