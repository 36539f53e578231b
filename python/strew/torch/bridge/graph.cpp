// What the first call of one of strew's own operators loads: their kernels, for every device.
#include <torch/library.h>

#include "graph/kernels.h"
#include "registry.h"

namespace strew::bridge::graph {
namespace {

template <auto kKernel>
void add(const char* name) {
  static auto& library = *new torch::Library(torch::Library::IMPL, "strew", {}, __FILE__, __LINE__);
  for (const auto key :
       {c10::DispatchKey::CPU, c10::DispatchKey::CUDA, c10::DispatchKey::PrivateUse1}) {
    library.impl(name, torch::dispatch(key, &Translated<kKernel>::run));
  }
}

// They take the place of the kernels that loaded them.
void install() {
  Silence silence;
  const c10::WarningUtils::WarningHandlerGuard guard(&silence);
  add<group>("group");
  add<group_offsets>("group_offsets");
  add<gather>("gather");
  add<scatter>("scatter");
  add<scatter_into>("scatter_into");
  add<scatter_winners>("scatter_winners");
  add<aggregate>("aggregate");
  add<dot>("dot");
  add<group_softmax>("group_softmax");
  add<group_softmax_backward>("group_softmax_backward");
  add<softmax>("softmax");
  add<bincount>("bincount");
}

}  // namespace

extern "C" [[gnu::visibility("default")]] const char* strew_install() {
  return install_once<install>();
}

}  // namespace strew::bridge::graph
