// Groupings whose memory is PyTorch's.
#pragma once

#include "host/host.h"
#include "strew/detail/grouping.h"

namespace strew::bridge {

class TensorGrouping {
 public:
  static TensorGrouping of_index(const Host& host, const ConstView& index, int64_t size,
                                 std::optional<int64_t> padding) {
    TensorGrouping made(host, size, index.count());
    Access::sort_index({write(made.members_), write(made.labels_)}, index, size, padding,
                       host.stream());
    return made;
  }

  static TensorGrouping of_offsets(const Host& host, const ConstView& offsets, int64_t entries) {
    TensorGrouping made(host, offsets.count() - 1, entries);
    Access::expand_offsets({write(made.members_), write(made.labels_)}, offsets, host.stream());
    return made;
  }

  const Tensor& members() const { return members_; }
  /// Each entry's group as int32, or `kPadding`.
  const Tensor& labels() const { return labels_; }
  Grouping borrowed() const { return Access::borrow(read(members_), read(labels_), size_); }

 private:
  using Access = detail::GroupingAccess;

  TensorGrouping(const Host& host, int64_t size, int64_t entries) : size_(size) {
    Access::check_size(size, entries);
    members_ = host.empty({entries}, at::kLong);
    labels_ = host.empty({entries}, at::kInt);
  }

  int64_t size_;
  Tensor members_;
  Tensor labels_;
};

}  // namespace strew::bridge
