// Stands in for the backend in a build without the CUDA headers.
#include "backend/backend.h"
#include "strew/detail/testing.h"

namespace strew {

const Backend* cuda::backend() { return nullptr; }

void detail::add_compiler_folder(const std::filesystem::path& /*folder*/) {}

void detail::cap_gpus(int /*architecture*/, int /*shared_bytes*/) {}

void detail::cap_clusters(int /*blocks*/) {}

void detail::hide_memory_pools() {}

void detail::forgo_single_launches() {}

int64_t detail::kernels_compiled() { return 0; }

}  // namespace strew
