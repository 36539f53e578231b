// The little of SPIR-V that pruning needs.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

namespace strew::vulkan::spirv {

inline constexpr size_t kHeaderWords = 5;
/// The word of the header that exceeds every id.
inline constexpr size_t kBoundWord = 3;
/// The decoration that gives a specialisation constant its `constant_id`.
inline constexpr uint32_t kSpecId = 1;

enum class Op : uint16_t {
  Name = 5,
  TypeVoid = 19,
  TypeInt = 21,
  TypePointer = 32,
  ConstantTrue = 41,
  ConstantFalse = 42,
  Constant = 43,
  SpecConstantOp = 52,
  FunctionEnd = 56,
  Decorate = 71,
  Bitcast = 124,
  IAdd = 128,
  ISub = 130,
  IMul = 132,
  UDiv = 134,
  UMod = 137,
  LogicalEqual = 164,
  LogicalNotEqual = 165,
  LogicalOr = 166,
  LogicalAnd = 167,
  LogicalNot = 168,
  Select = 169,
  IEqual = 170,
  INotEqual = 171,
  UGreaterThan = 172,
  UGreaterThanEqual = 174,
  ULessThan = 176,
  ULessThanEqual = 178,
  ShiftRightLogical = 194,
  ShiftLeftLogical = 196,
  BitwiseOr = 197,
  BitwiseAnd = 199,
  Phi = 245,
  LoopMerge = 246,
  SelectionMerge = 247,
  Label = 248,
  Branch = 249,
  BranchConditional = 250,
  Switch = 251,
  Unreachable = 255,
  TypeCooperativeMatrix = 4456,
};

/// The first word has its length and its opcode.
struct Instruction : std::span<const uint32_t> {
  explicit Instruction(const uint32_t* first) : span(first, *first >> 16) {}

  Op op() const { return static_cast<Op>(front() & 0xffff); }
};

inline uint32_t first_word(Op op, size_t length) {
  return length << 16 | static_cast<uint16_t>(op);
}

/// A bool or a 32-bit integer, if it is known.
using Known = std::optional<uint32_t>;

/// Nothing, too, for an operation that is not listed above or that SPIR-V leaves undefined.
inline Known evaluate(Op op, Known a, Known b, Known c) {
  using enum Op;
  if (op == Bitcast) return a;
  if (op == LogicalNot && a) return *a == 0;
  if (op == Select && a) return *a != 0 ? b : c;
  if (op == LogicalAnd && (a == 0U || b == 0U)) return 0;
  if (op == LogicalOr && (a == 1U || b == 1U)) return 1;
  if (!a || !b) return std::nullopt;
  switch (op) {
    case IAdd: return *a + *b;
    case ISub: return *a - *b;
    case IMul: return *a * *b;
    case UDiv: return *b != 0 ? Known(*a / *b) : std::nullopt;
    case UMod: return *b != 0 ? Known(*a % *b) : std::nullopt;
    case ShiftRightLogical: return *b < 32 ? Known(*a >> *b) : std::nullopt;
    case ShiftLeftLogical: return *b < 32 ? Known(*a << *b) : std::nullopt;
    case LogicalOr:
    case BitwiseOr: return *a | *b;
    case LogicalAnd:
    case BitwiseAnd: return *a & *b;
    case LogicalEqual:
    case IEqual: return *a == *b;
    case LogicalNotEqual:
    case INotEqual: return *a != *b;
    case UGreaterThan: return *a > *b;
    case UGreaterThanEqual: return *a >= *b;
    case ULessThan: return *a < *b;
    case ULessThanEqual: return *a <= *b;
    default: return std::nullopt;
  }
}

}  // namespace strew::vulkan::spirv
