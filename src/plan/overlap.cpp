#include "plan/overlap.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "core/arithmetic.h"
#include "plan/walk.h"

namespace strew {
namespace {

// Decides whether some sum of `step * x`, each x in [0, most], lies in [target - slack, target].
// That is NP-hard in general, but the strides of real views leave few candidates for each x.
class SubsetSum {
 public:
  void add(int64_t step, int64_t most) {
    if (step == 0 || most == 0) return;
    auto* place = std::ranges::find_if(terms_, [&](const Term& t) { return t.step >= step; });
    if (place != terms_.end() && place->step == step) {
      place->most += most;
    } else {
      terms_.insert(static_cast<int>(place - terms_.begin()), {step, most, 0, 0});
    }
  }

  bool reaches(int64_t target, int64_t slack) {
    int64_t total = 0;
    int64_t divisor = 0;
    for (Term& term : terms_) {
      term.below = total;
      term.divisor = divisor = std::gcd(divisor, term.step);
      total += term.step * term.most;
    }
    return search(terms_.size() - 1, target, slack);
  }

 private:
  struct Term {
    int64_t step;
    int64_t most;
    int64_t below;    // The largest sum of the smaller terms.
    int64_t divisor;  // Divides every sum of this term and the smaller ones.
  };

  bool search(int t, int64_t target, int64_t slack) {
    if (t < 0) return target <= slack;
    if (--budget_ < 0) return true;
    const Term& term = terms_[t];
    if (target % term.divisor > slack) return false;
    const int64_t least = ceil_div(std::max<int64_t>(target - slack - term.below, 0), term.step);
    for (int64_t x = std::min(term.most, target / term.step); x >= least; --x) {
      if (search(t - 1, target - x * term.step, slack)) return true;
    }
    return false;
  }

  detail::InlineVector<Term, 2 * kMaxRank> terms_;  // By rising step.
  int budget_ = 1 << 20;
};

uintptr_t first_byte(const ConstView& view) {
  return Operand(view).address_at(view.lowest_offset());
}

uintptr_t last_byte(const ConstView& view) {
  return Operand(view).address_at(view.highest_offset() + 1) - 1;
}

}  // namespace

bool overlaps(const ConstView& a, const ConstView& b) {
  if (a.empty() || b.empty() || a.device() != b.device()) return false;
  if (last_byte(a) < first_byte(b) || last_byte(b) < first_byte(a)) return false;

  // Walk up from the first byte of `a` and down from the last of `b`, until they meet.
  SubsetSum sum;
  for (const ConstView* view : {&a, &b}) {
    for (int d = 0; d < view->rank(); ++d) {
      if (view->size(d) == 1) continue;
      sum.add(std::abs(view->stride(d)) * size_of(view->dtype()), view->size(d) - 1);
    }
  }
  return sum.reaches(static_cast<int64_t>(last_byte(b) - first_byte(a)),
                     size_of(a.dtype()) + size_of(b.dtype()) - 2);
}

bool overlaps_itself(const Layout& layout) {
  if (layout.is_contiguous()) return false;
  struct Dim {
    int64_t step, most;
  };
  detail::InlineVector<Dim, kMaxRank> dims;
  for (int d = 0; d < layout.rank(); ++d) {
    if (layout.size(d) > 1) dims.push_back({std::abs(layout.stride(d)), layout.size(d) - 1});
  }
  std::ranges::sort(dims, {}, &Dim::step);

  // Can steps forward along one dimension be undone along the faster ones?
  int64_t reach = 0;
  for (int d = 0; d < dims.size(); ++d) {
    if (dims[d].step <= reach) {
      SubsetSum sum;
      sum.add(dims[d].step, dims[d].most - 1);
      for (int faster = 0; faster < d; ++faster) sum.add(dims[faster].step, 2 * dims[faster].most);
      if (sum.reaches(reach - dims[d].step, 0)) return true;
    }
    reach += dims[d].step * dims[d].most;
  }
  return false;
}

bool coincides(const ConstView& a, const ConstView& b) {
  if (a.data() != b.data() || a.device() != b.device() || a.dtype() != b.dtype() ||
      a.shape() != b.shape()) {
    return false;
  }
  for (int d = 0; d < a.rank(); ++d) {
    if (a.size(d) > 1 && a.stride(d) != b.stride(d)) return false;
  }
  return true;
}

}  // namespace strew
