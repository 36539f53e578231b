#pragma once

#include "math/terms.h"

namespace strew::bridge::vk {

using Values = c10::ArrayRef<c10::IValue>;

/// Lists of tensors as runs, provided that one launch may take them all.
class RunLists {
 public:
  explicit RunLists(Values first) : first_(first), fits_(!first.empty()) {
    if (fits_) fits_ = is_on_vk(model()) && model().is_floating_point() && !is_opaque(model());
  }

  const Tensor& model() const { return first_[0].toTensor(); }

  std::span<const math::Run> add(Values list, bool is_written) {
    std::vector<math::Run>& runs = lists_.at(count_++);
    fits_ &= list.size() == first_.size();
    runs.reserve(list.size());
    std::vector<Range>& ranges = is_written ? written_ : read_;
    ranges.reserve(ranges.size() + list.size());
    for (size_t i = 0; fits_ && i < list.size(); ++i) {
      const Tensor& tensor = list[i].toTensor();
      const Tensor& fellow = first_[i].toTensor();
      fits_ = is_plain(tensor) && tensor.dtype() == model().dtype() &&
              tensor.is_non_overlapping_and_dense() &&
              (&tensor == &fellow || have_one_layout(tensor, fellow));
      if (!fits_) break;
      runs.push_back(
          {is_written ? tensor.mutable_data_ptr() : tensor.const_data_ptr(), tensor.numel()});
      ranges.push_back(range_of(runs.back().data, tensor, i));
      fits_ = ranges.back().begin % tensor.itemsize() == 0;
    }
    return runs;
  }

  /// One element on the device, which every run reads.
  void add_element(const Tensor& tensor) {
    fits_ = fits_ && is_plain(tensor) && is_aligned(tensor) && tensor.numel() == 1;
    if (fits_) read_.push_back(range_of(tensor.const_data_ptr(), tensor, first_.size()));
  }

  void require(bool condition) { fits_ &= condition; }

  /// Runs are taken in any order, so what one writes may be read only by itself, in place.
  bool fit() {
    if (!fits_) return false;
    std::erase_if(written_, [](const Range& range) { return range.begin == range.end; });
    std::ranges::sort(written_, {}, &Range::begin);
    const auto overlap = [](const Range& a, const Range& b) { return b.begin < a.end; };
    return std::ranges::adjacent_find(written_, overlap) == written_.end() &&
           std::ranges::all_of(read_, [&](const Range& read) {
             const auto next = std::ranges::upper_bound(written_, read.begin, {}, &Range::end);
             return next == written_.end() || next->begin >= read.end || *next == read;
           });
  }

 private:
  struct Range {
    uintptr_t begin;
    uintptr_t end;
    size_t run;

    bool operator==(const Range&) const = default;
  };

  static Range range_of(const void* data, const Tensor& dense, size_t run) {
    const auto begin = reinterpret_cast<uintptr_t>(data);
    return {begin, begin + dense.nbytes(), run};
  }

  bool is_plain(const Tensor& tensor) const {
    return tensor.device() == model().device() && !tensor.is_neg() && !tensor._is_zerotensor();
  }

  Values first_;
  bool fits_;
  size_t count_ = 0;
  std::array<std::vector<math::Run>, math::kMostTerms> lists_;
  std::vector<Range> written_;
  std::vector<Range> read_;
};

}  // namespace strew::bridge::vk
