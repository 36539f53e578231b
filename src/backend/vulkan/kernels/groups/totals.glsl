// A thread's running reduction of kCount columns, and the terms on their way into it.
#include "backend/vulkan/kernels/common/bad_index.glsl"
#include "backend/vulkan/kernels/common/reducers.glsl"

const uint kTotalType = kReduce == kSet ? kTableType : WIDE_DTYPE(kTableType);
const uint kTotalSize = SIZE_OF(kTotalType) < 4 ? 4 : SIZE_OF(kTotalType);
const uint kValueSize = SIZE_OF(kValueType);
const uint kNoWinner = ~0u;
/// Whether no term but a group's last counts. With a second index, a bad row might drop out.
const bool kLastOnly = kReduce == kSet && kSource == kRows;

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
  return load_integer(
      args.rows.data + int64_t(position) * (args.rows.stride * int(SIZE_OF(kRowsType))), kRowsType);
}

/// Starts the loads for term `u`, that of member `number`, so that several are in flight at once.
void load_term(uint u, uint number, uint position, int64_t row, uint step) {
  positions[u] = position;
  has_row[u] = kRowsType == kBits8 || is_below(row, args.rows.source.bound);
  if (!has_row[u]) bad_position = position;
  if (kWeighs) {
    const int64_t own = args.weights + lane[kIndex] * int(kValueSize);
    weights[u] =
        load(own + int64_t(position) * (args.weights_stride * int(kValueSize)), kValueSize);
  }

  if (kSource == kPieces) {
    UNROLLED for (uint i = 0; i < kCount; ++i) {
      const int64_t cell = cell_of(args.pieces.level, number, step, i);
      terms[u * kCount + i] = load(cell, kTotalSize);
      if (kRanked) term_winners[u * kCount + i] = load(cell + kTotalSize, 4).x;
    }
  } else if (kSource == kCarried || kSource == kConstant) {
    terms[u * kCount] = kSource == kCarried ? pack_of(position) : pack_of(args.values.constant);
  } else if (has_row[u]) {
    terms[u * kCount] = load(lane[kValues] + row * args.row_pitch, kCount * kValueSize);
  }
}

uvec4 number_of(uint u, uint i) {
  if (kSource == kPieces) return terms[u * kCount + i];
  const uvec4 value = element(terms[u * kCount], kValueSize, i);
  const uvec4 number = prepared(args.values, kTotalType, kValueType, value);
  if (!kScales && !kWeighs) return number;
  return multiply(kTotalType, number,
                  kWeighs ? widened(kValueType, weights[u]) : pack_of(args.values.alpha));
}

/// Whether term `u` adds anything. A piece's position is the entries in it.
bool counts_as_term(uint u) {
  return kSource == kPieces ? positions[u] != 0 : kRowsType == kBits8 || has_row[u];
}

void add_term(uint u) {
  entries += kSource == kPieces ? positions[u] : 1;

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
      winners[i] = kSource == kPieces ? term_winners[u * kCount + i] : positions[u];
    }
    totals[i] = combine(kReduce, kTotalType, totals[i], numbers[i]);
  }
}

bool reads_self() { return kReduce != kSet && args.values.include_self; }
int64_t target_of(uint group) { return lane[kTable] + int64_t(group) * args.table_pitch; }

void open_group(uint group) {
  if (reads_self()) selves = load(target_of(group), kCount * SIZE_OF(kTableType));
}

void settle_group(uint group, uint step) {
  const bool include_self = reads_self();
  const int64_t first_winner = lane[kWinners] + int64_t(group) * (8 * args.winner_stride);
  const uint size = SIZE_OF(kTableType);
  uvec4 results = uvec4(0);
  UNROLLED for (uint i = 0; i < kCount; ++i) {
    const uvec4 self = element(selves, size, i);
    insert(results, size, i,
           settle(kReduce, kTableType, self, totals[i], int64_t(entries), include_self));
    if (kRanked && (!include_self ||
                    beats(kReduce, kTotalType, totals[i], widened(kTableType, self), false))) {
      store(first_winner + int64_t(i) * (8 * args.winner_column_stride), 8, pack_of(winners[i]));
    }
  }
  store(target_of(group), kCount * size, results);
}
