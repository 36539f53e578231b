#pragma once

#include "protocols.h"

namespace strew::arrays {

class PyTorch final : public Maker {
 public:
  PyTorch() noexcept : Maker("torch", "Tensor") {}

  nb::object admit(const Argument& array, Access access) const override {
    const nb::handle tensor = array.value;
    check_plain(array);
    check_no_gradient(array);
    check_understood(array);
    // Now rather than afterwards, since a call that meets a bad index may have written too.
    if (access == Access::Write) autograd("graph").attr("increment_version")(tensor);
    return is_true(tensor.attr("is_neg")()) ? tensor.attr("resolve_neg")() : nb::borrow(tensor);
  }

  // Unlike `Tensor.__dlpack__`, this takes lazy conjugates, parameters and any GPU's tensors.
  Memory memory_of(const Argument& array) const override {
    Memory memory = unpack(array, module().attr("_C").attr("_to_dlpack")(array.value));
    // Fake, distributed and freed tensors export their offset from a null pointer.
    const auto offset = nb::cast<uintptr_t>(array.value.attr("storage_offset")());
    if (memory.loan.size() != 0 &&
        reinterpret_cast<uintptr_t>(memory.data) == offset * memory.loan.itemsize()) {
      array.reject<ValueError>("has no memory of its own; it must be a plain tensor");
    }
    memory.conjugate = is_true(array.value.attr("is_conj")());
    return memory;
  }

  nb::object convert(nb::handle array, nb::handle dtype) const override {
    return array.attr("to")("dtype"_a = dtype, "copy"_a = true);
  }

  // An export orders the whole current stream, so an empty tensor stands for any.
  void order_before(nb::handle array, const Stream& stream) const override {
    within(module().attr("cuda").attr("device")(stream.device().index),
           [&] { return export_for(array.attr("new_empty")(0), stream); });
  }

  nb::object empty(Ints shape, Element element, Device device) const override {
    return module().attr("empty")(tuple_of(shape), "dtype"_a = module().attr(element.name),
                                  "device"_a = name_of(device).c_str());
  }
  nb::object from_list(nb::handle list, Device device) const override {
    return module().attr("tensor")(list, "device"_a = name_of(device).c_str());
  }
  Stream current_stream(Device device) const override {
    const nb::object stream = module().attr("cuda").attr("current_stream")(device.index);
    return stream_at(device, stream.attr("cuda_stream"));
  }

 private:
  nb::object autograd(const char* part) const { return module().attr("autograd").attr(part); }

  void check_plain(const Argument& array) const {
    const nb::handle tensor = array.value;
    if (!is_true(tensor.attr("is_cpu")) && !is_true(tensor.attr("is_cuda"))) {
      array.reject<ValueError>("is on {}; it must be on the CPU or an NVIDIA GPU",
                               tensor.attr("device"));
    }
    if (!tensor.attr("layout").is(module().attr("strided"))) {
      array.reject<DTypeError>("has layout {}; it must be dense", tensor.attr("layout"));
    }
    if (is_true(tensor.attr("is_nested"))) array.reject<DTypeError>("is nested; it must be dense");
  }

  /// Dispatch keys are how PyTorch gives a tensor, or the operators on a thread, another meaning.
  /// So any key but the few that are known here is refused, whatever later releases add.
  void check_understood(const Argument& array) const {
    const nb::object internals = module().attr("_C");
    const auto bits = [](nb::handle keys) { return nb::cast<uint64_t>(keys.attr("raw_repr")()); };
    if (known_keys_ == 0) {
      uint64_t known = 0;
      for (const char* name : {"CPU", "CUDA", "AutogradCPU", "AutocastCPU", "AutocastCUDA",
                               "ADInplaceOrView", "BackendSelect", "Conjugate", "Negative"}) {
        known |=
            bits(internals.attr("DispatchKeySet")(internals.attr("_dispatch_key_parse")(name)));
      }
      known_keys_ = known;
    }
    const nb::object own = internals.attr("_dispatch_keys")(array.value);
    if ((bits(own) & ~known_keys_) != 0) {
      array.reject<ValueError>(
          "has {}, so its memory may not hold its values; it must be a plain tensor", own);
    }
    const nb::object active = internals.attr("_dispatch_tls_local_include_set")();
    const uint64_t unknown = bits(active) & ~known_keys_;
    if (unknown != 0 &&
        (unknown & ~bits(internals.attr("_dispatch_tls_local_exclude_set")())) != 0) {
      array.reject<ValueError>(
          "is under a tracer, a transform or a dispatch mode ({}), which would not see this call; "
          "use PyTorch's own operator after strew.torch.enable(), or make the call in a "
          "torch.library.custom_op",
          active);
    }
  }

  void check_no_gradient(const Argument& array) const {
    const char* need = nullptr;
    if (is_true(array.value.attr("requires_grad")) && is_true(module().attr("is_grad_enabled")())) {
      need = "requires grad";
    } else if (!autograd("forward_ad").attr("unpack_dual")(array.value).attr("tangent").is_none()) {
      need = "has a forward-mode tangent";
    }
    if (need == nullptr) return;
    array.reject<ValueError>(
        "{}, but this function records no gradient; pass {}.detach(), or call "
        "strew.torch.enable() and use PyTorch's own operator",
        need, array.name);
  }

  mutable uint64_t known_keys_ = 0;
};

}  // namespace strew::arrays
