#include "backend/cuda/runtime/kernel_id.h"

#include <vector>

#include "backend/cuda/walks.h"

namespace strew::cuda {
namespace {

// By `DType`. An opaque dtype is a plain word.
// clang-format off
constexpr std::array kTypes{
    "Bool", "u8", "i8", "i16", "i32", "i64", "Half", "BFloat16", "float", "double",
    "Complex<Half>", "Complex<float>", "Complex<double>", "u8", "u16", "u32", "u64", "Word128"};
// clang-format on
// The reducer that accumulates each `Reduce`.
constexpr std::array kReducers{"Set", "Sum", "Prod", "Sum", "Min", "Max"};

TemplateArgument argument_of(const kernels::AnyConstant& constant) {
  using Kind = kernels::AnyConstant::Kind;
  switch (constant.kind) {
    case Kind::Bool: return constant.value != 0 ? "true" : "false";
    case Kind::DType: return kTypes.at(constant.value);
    case Kind::Reduce: return kReducers.at(constant.value);
    default: return static_cast<int>(constant.value);
  }
}

const char* class_of(const Walk& walk, int offset_bytes) {
  if (offset_bytes == sizeof(i64)) return "AnyWalk";
  return walk.axes.size() <= kernels::MatrixWalk::kAxes ? "MatrixWalk" : "ShortWalk";
}

}  // namespace

KernelId KernelId::of(const gpu::Launch& launch, int offset_bytes) {
  KernelId id{launch.name, {}};
  size_t count = 0;
  for (const kernels::AnyConstant& constant : launch.constants) {
    if (constant.is_template_argument) id.arguments.at(count++) = argument_of(constant);
  }
  if (launch.walk != nullptr && !launch.walk->is_list) {
    id.arguments.at(count) = class_of(launch.walk->walk, offset_bytes);
  }
  return id;
}

std::string KernelId::text() const {
  std::vector<std::string> words;
  for (const TemplateArgument& argument : arguments) {
    if (argument == TemplateArgument{}) break;
    words.push_back(argument.word != nullptr ? argument.word : std::to_string(argument.number));
  }
  return words.empty() ? name : fmt::format("{}<{}>", name, fmt::join(words, ", "));
}

}  // namespace strew::cuda
