# Writes OUTPUT, a C++ file that holds each of FILES (paths relative to ROOT) as a string.
set(entries "")
foreach(path IN LISTS FILES)
  file(READ "${ROOT}/${path}" text)
  string(APPEND entries "    Source{\"${path}\", R\"strew(${text})strew\"},\n")
endforeach()

file(WRITE "${OUTPUT}" "#include <array>

#include \"backend/cuda/runtime/compiler.h\"

std::span<const strew::cuda::Source> strew::cuda::kernel_sources() {
  static constexpr std::array kSources{
${entries}  };
  return kSources;
}
")
