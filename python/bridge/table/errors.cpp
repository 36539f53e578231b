#include "table/errors.h"

namespace strew::bridge {

Meaning meaning_of(Reason reason) {
  using enum Outcome;
  switch (reason) {
    case Reason::None:
    case Reason::Disabled: break;
    case Reason::Shape: return {"shape", Runtime, Value};
    case Reason::Dimension: return {"shape", Index, Value};
    case Reason::DType: return {"dtype", NotImplemented, Type};
    case Reason::WrongDType: return {"dtype", Runtime, Type};
    case Reason::IndexDType: return {"dtype", Index, Type};
    case Reason::ForeignDType: return {"dtype", FallBack, Type};
    case Reason::Value:
    case Reason::HugeInteger: return {"value", Runtime, Value};
    case Reason::Unaligned: return {"value", FallBack, Value};
    case Reason::Overlap: return {"overlap", Runtime, Value};
    case Reason::Devices:
    case Reason::HostInput: return {"between devices", Runtime, Value};
    case Reason::Lazy: return {"negated or zero tensor", FallBack, NotImplemented};
    case Reason::Storage: return {"freed storage", Runtime, Runtime};
    case Reason::Names: return {"named tensor", NotImplemented, NotImplemented};
    case Reason::UnknownKey: return {"unsupported", NotImplemented, NotImplemented};
    case Reason::Resize: return {"resizing out", Runtime, Value};
    case Reason::Memory: return {"out of memory", OutOfMemory, OutOfMemory};
    case Reason::Slower: return {"faster in PyTorch", FallBack, Value};
    case Reason::Unsupported: return {"unsupported", FallBack, Value};
  }
  return {nullptr, Runtime, Runtime};
}

Reason reason_for(const Error& error) {
  if (const auto* rejection = dynamic_cast<const Rejection*>(&error)) return rejection->reason;
  if (typeid(error) == typeid(ShapeError)) return Reason::Shape;
  if (typeid(error) == typeid(DTypeError)) return Reason::DType;
  if (typeid(error) == typeid(ValueError)) return Reason::Value;
  if (typeid(error) == typeid(OverlapError)) return Reason::Overlap;
  if (typeid(error) == typeid(MemoryError)) return Reason::Memory;
  return typeid(error) == typeid(UnsupportedError) ? Reason::Unsupported : Reason::None;
}

std::string on_another_device(std::string_view op, std::string_view argument, c10::Device found,
                              c10::Device device) {
  return c10::str(op, ": Expected all tensors to be on the same device, but ", argument, " is on ",
                  found, " and others are on ", device);
}

void raise_as(Outcome outcome, const std::string& message) {
  TORCH_CHECK_INDEX(outcome != Outcome::Index, message);
  TORCH_CHECK_VALUE(outcome != Outcome::Value, message);
  TORCH_CHECK_TYPE(outcome != Outcome::Type, message);
  TORCH_CHECK_NOT_IMPLEMENTED(outcome != Outcome::NotImplemented, message);
  TORCH_CHECK_WITH(OutOfMemoryError, outcome != Outcome::OutOfMemory, message);
  TORCH_CHECK(false, message);
}

void raise_in_torch(const IndexError& error, bool as_index_error) {
  const auto is_among = [&](std::initializer_list<std::string_view> ops) {
    return std::ranges::count(ops, error.op()) != 0;
  };
  TORCH_CHECK(!error.op().starts_with(kAssertion), error.op().substr(kAssertion.size()));
  TORCH_CHECK_INDEX(!error.op().starts_with("strew::") &&
                        !is_among({"index", "index_put_", "index_fill_", "index_copy"}),
                    error.what());
  TORCH_CHECK_INDEX(!as_index_error && !is_among({"index_select", "index_reduce", "take", "put_",
                                                  "embedding_dense_backward"}),
                    "index out of range in self: ", error.what());
  TORCH_CHECK_INDEX(!is_among({"nll_loss", "nll_loss_backward"}), "Target ", error.index(),
                    " is out of bounds. ", error.what());
  TORCH_CHECK(!is_among({"repeat_interleave"}),
              error.index() < 0 ? "repeats can not be negative: "
                                : "allocated size does not match required size: ",
              error.what());
  TORCH_CHECK(!is_among({"embedding_bag's offsets"}), error.what(),
              "; they must start at 0, never fall, and not pass the number of indices");
  TORCH_CHECK(!is_among({"segment_reduce"}) || error.dim() < 0, error.what(),
              "; that is an offset, and they must neither fall nor pass the rows of data");
  TORCH_CHECK(!is_among({"masked_scatter"}),
              "Number of elements of source < number of ones in mask: ", error.what());
  TORCH_CHECK(false, error.what());
}

}  // namespace strew::bridge
