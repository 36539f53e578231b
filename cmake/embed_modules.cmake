# Writes OUTPUT, a C++ file that holds each of FILES, named <kernel>[.<variant>].spv, as words.
set(variant Plain)
set(variant.float64 Float64)
set(variant.float_atomics FloatAtomics)
set(variant.float64_atomics Float64Atomics)
set(variant.float16_fragments Float16Fragments)
set(variant.bfloat16_fragments BFloat16Fragments)

set(arrays "")
set(entries "")
set(count 0)
foreach(path IN LISTS FILES)
  cmake_path(GET path STEM name)
  cmake_path(GET path EXTENSION extensions)
  string(REPLACE ".spv" "" suffix "${extensions}")
  file(READ "${path}" bytes HEX)
  string(REGEX REPLACE "(..)(..)(..)(..)" "0x\\4\\3\\2\\1," words "${bytes}")
  string(APPEND arrays "  static constexpr uint32_t kWords${count}[]{${words}};\n")
  string(APPEND entries "      {\"${name}\", Variant::${variant${suffix}}, kWords${count}},\n")
  math(EXPR count "${count} + 1")
endforeach()

file(WRITE "${OUTPUT}" "#include <array>

#include \"backend/vulkan/runtime/pipelines/modules.h\"

std::span<const strew::vulkan::Module> strew::vulkan::modules() {
${arrays}  static constexpr std::array<Module, ${count}> kModules{{
${entries}  }};
  return kModules;
}
")
