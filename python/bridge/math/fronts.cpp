#include "math/fronts.h"

#include <set>

namespace strew::bridge::vk {
namespace {

struct Families {
  std::set<std::string, std::less<>> names;
  std::vector<void (*)()> servers;
};

Families& families() {
  static Families all;
  return all;
}

void install_borrowed(Kernel& kernel) {
  kernel.install(
      [&kernel](Call& /*call*/, Kernel::Stack& stack) {
        kernel.handle().redispatchBoxed(c10::DispatchKeySet(c10::DispatchKey::CPU), &stack);
      },
      "strew (borrowed)");
}

// The CPU's functional form of a structured operator would allocate on the CPU. PyTorch has another
// for any device, which calls the form with `out`.
bool can_borrow(const c10::OperatorHandle& handle) {
  using enum c10::DispatchKey;
  const std::string name = short_name_of(handle);
  const auto& names = families().names;
  const bool is_listed = names.contains(name) ||
                         (name.ends_with('_') && names.contains(name.substr(0, name.size() - 1)));
  return is_listed && handle.hasKernelForDispatchKey(CPU) &&
         (handle.schema().is_mutable() ||
          !handle.hasKernelForDispatchKey(CompositeExplicitAutogradNonFunctional));
}

}  // namespace

Fronts::Fronts(std::initializer_list<const char*> names, void (*serve)()) noexcept {
  families().names.insert(names.begin(), names.end());
  if (serve != nullptr) families().servers.push_back(serve);
}

void add_arithmetic() {
  for (const auto serve : families().servers) serve();
  std::set<std::string> own;
  for (const Row& row : table()) own.insert(row.name);
  for_each_operator([&](const c10::OperatorHandle& handle) {
    std::optional<Row> row =
        can_borrow(handle) ? Row{nullptr, kVk, {}, install_borrowed} : foreach_row(handle);
    if (!row) return;
    const std::string name = short_name_of(handle);
    const std::string& overload = handle.operator_name().overload_name;
    static auto& schemas = *new std::set<std::string>;  // A kernel keeps its row's name.
    const std::string& schema =
        *schemas.insert(overload.empty() ? name : name + '.' + overload).first;
    row->name = schema.c_str();
    if (!own.contains(schema)) table().push_back(*row);
  });
}

Stream stub_stream(const at::TensorBase& tensor) {
  return current_stream(tensor.device(), Kernel::running());
}

}  // namespace strew::bridge::vk
