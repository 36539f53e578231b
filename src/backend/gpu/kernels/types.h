// The types in which kernels are declared. CUDA kernels include this file too, so it uses no
// standard header.
//
// A kernel's declaration is a struct with its `kName`, the type of its `Arguments`, and a field for
// each constant that it is specialised on. cmake/declare_kernels.cmake translates the other headers
// in this folder into GLSL, so they keep to the subset of C++ that it describes.
#pragma once

#include "core/element.h"

namespace strew {
enum class DType : u8;
enum class Reduce : u8;
}  // namespace strew

namespace strew::kernels {

/// A bool among a kernel's arguments. GLSL's has four bytes.
class Flag {
 public:
  Flag() = default;
  Flag(bool value) : word_(value ? 1 : 0) {}

  operator bool() const { return word_ != 0; }

 private:
  u32 word_;
};

/// The optional features that a kernel uses. A Vulkan device rejects a module that names one that
/// it lacks, so each variant is a module of its own.
enum class Variant : u8 {
  Plain,
  Float64,
  FloatAtomics,
  Float64Atomics,
  Float16Fragments,
  BFloat16Fragments
};

/// A constant, as a queue reads it.
struct AnyConstant {
  enum class Kind : u8 { Number, Bool, DType, Reduce, Variant };

  u32 value;
  Kind kind;
  bool is_template_argument;
};

/// A CUDA kernel's template argument, in the order of the fields, and a shader's specialisation
/// constant: `index_type` becomes `kIndexType`. It has no default and takes no other type, so a
/// constant that is missing, misplaced or wrong does not compile.
template <typename T, bool kIsTemplateArgument = true>
struct Constant : AnyConstant {
  template <typename U>
    requires kSame<U, T> || (kSame<T, int> && !kSame<U, bool> && !__is_enum(U))
  Constant(U x) : AnyConstant{static_cast<u32>(x), kKind, kIsTemplateArgument} {}

  T get() const { return static_cast<T>(value); }

 private:
  static constexpr Kind kKind = kSame<T, bool>      ? Kind::Bool
                                : kSame<T, DType>   ? Kind::DType
                                : kSame<T, Reduce>  ? Kind::Reduce
                                : kSame<T, Variant> ? Kind::Variant
                                                    : Kind::Number;
};

/// A constant that the CUDA kernel of the same name does without.
template <typename T>
using ShaderConstant = Constant<T, false>;

}  // namespace strew::kernels
