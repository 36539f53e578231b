// The two kernels of a product, and what they share.
#pragma once

#include "math/product/product.h"

namespace strew::math {

/// False if the product does not suit tiles. Either may transpose it.
bool multiply_tiles(Product& product, Queue& queue);
void multiply_direct(Product& product, Queue& queue);

/// The depth in equal parts, each a multiple of `granule`. Where there are several, `product` is
/// turned into that of their partial results, until `finish` sums those in a fixed order.
class Parts {
 public:
  Parts(Product& product, int64_t wanted, int64_t granule, Queue& queue);

  int count() const { return count_; }
  /// `along` is the index on which a thread has `results`.
  kernels::ProductConstants constants(int along, int results, Variant variant) const;
  kernels::ProductArgs args() const;
  void finish();

 private:
  Product& product_;
  Queue& queue_;
  int64_t depth_;
  int count_;
  /// The bytes of one part's results.
  int64_t pitch_;
  Scratch partials_;
  std::optional<Product> sum_;
};

}  // namespace strew::math
