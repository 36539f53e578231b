#include "math/families.h"
#include "math/kernels/random.h"

namespace strew::math {

void draw(const View& out, Distribution distribution, const Scalar& a, const Scalar& b,
          RandomKey key, Queue& queue, const ConstView* x, const View* kept) {
  const bool is_real =
      distribution < Distribution::Geometric || distribution == Distribution::Dropout;
  if (is_complex(out.dtype()) || (is_real && !is_floating(out.dtype()))) {
    fail<DTypeError>("this distribution is not implemented for {}", out.dtype());
  }
  const Variant variant = variant_for({out.dtype()}, queue);
  const bool is_whole = distribution == Distribution::Integers;
  const DType parameters = is_whole ? DType::Int64 : number_type(variant);
  const kernels::DrawArgs args{.result = out.data(),
                               .x = data_of(x),
                               .kept = kept != nullptr ? kept->data() : nullptr,
                               .seed = key.seed,
                               .call = key.call,
                               .a = value_of(a, parameters).as<u64>(),
                               .b = value_of(b, parameters).as<u64>(),
                               .count = static_cast<u64>(out.count())};
  const int count = std::min(kWidestWord / size_of(out.dtype()), 8);
  const auto address = [](const void* data) { return reinterpret_cast<uintptr_t>(data); };
  const kernels::Draw kernel{
      .distribution = distribution,
      .type = out.dtype(),
      .count = count,
      .in_words = (address(args.result) | address(args.x) | address(args.kept)) % kWidestWord == 0,
      .variant = variant};
  const Grid grid{.blocks = ceil_div(out.count(), int64_t{kernels::kThreads} * count), .depth = 4};
  queue.launch(Launch(kernel, grid, args).touching(footprint_of({&out, kept}, {x})));
}

}  // namespace strew::math
