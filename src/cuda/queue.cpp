#include "cuda/queue.h"

#include <vector>

namespace strew::cuda {

TemplateArgument::TemplateArgument(DType dtype) {
  static constexpr std::array kTypes{"Bool",
                                     "u8",
                                     "i8",
                                     "i16",
                                     "i32",
                                     "i64",
                                     "Half",
                                     "BFloat16",
                                     "float",
                                     "double",
                                     "Complex<Half>",
                                     "Complex<float>",
                                     "Complex<double>",
                                     "u8",
                                     "u16",
                                     "u32",
                                     "u64",
                                     "Word128"};
  type = kTypes.at(static_cast<size_t>(dtype));
}

TemplateArgument::TemplateArgument(Reduce reduce) {
  static constexpr std::array kReducers{"Set", "Sum", "Prod", "Sum", "Min", "Max"};
  type = kReducers.at(static_cast<size_t>(reduce));
}

std::string KernelId::text() const {
  std::vector<std::string> words;
  for (const TemplateArgument& argument : arguments) {
    if (argument == TemplateArgument{}) break;
    words.push_back(argument.type != nullptr ? argument.type : std::to_string(argument.number));
  }
  return words.empty() ? name : fmt::format("{}<{}>", name, fmt::join(words, ", "));
}

}  // namespace strew::cuda
