#include "ops/checks.h"
#include "ops/conjugate.h"
#include "ops/transfer.h"
#include "plan/overlap.h"

namespace strew {
namespace {

void copy_through_scratch(Walk walk, bool conjugate, const Stream& stream) {
  constexpr int kHeld = 2;
  Operators& operators = operators_of(stream);
  walk.simplify();
  const Operand src = walk.operands[kSrc];
  const Scratch held(walk.pack(kHeld, kSrc) * src.size(), stream, runtime_of(stream));
  walk.operands[kHeld] = {held.data(), src.dtype};
  operators.copy(noted(plan_copy(walk.pair(kHeld, kSrc))), stream);
  operators.copy(noted(plan_copy(walk.pair(kDst, kHeld), conjugate)), stream);
}

}  // namespace

void copy(const View& dst, const ConstView& src, const Stream& stream) {
  const Checks check{"copy", stream};
  const bool uploads = dst.device() != Device::cpu() && src.device() == Device::cpu();
  const bool downloads = dst.device() == Device::cpu() && src.device() != Device::cpu();
  downloads ? check.addressable({"dst", dst}) : check.usable({"dst", dst});
  uploads ? check.addressable({"src", src}) : check.usable({"src", src});
  if (dst.dtype() != src.dtype()) {
    check.numeric({"dst", dst});
    check.numeric({"src", src});
  }
  check.broadcasts({"src", src}, "dst", dst);
  check.no_self_overlap({"dst", dst});
  if (dst.empty()) return;

  const Walk walk = walk_of(dst, src);
  const bool conjugate = conjugates(dst, src);
  if (uploads || downloads) profile::note(profile::Transfer{walk, uploads});
  if (uploads) {
    upload(walk, conjugate, stream);
  } else if (downloads) {
    download(walk, conjugate, stream);
  } else if (coincides(dst, src)) {
    if (conjugate) operators_of(stream).copy(noted(plan_copy(walk, conjugate)), stream);
  } else if (overlaps(dst, src)) {
    copy_through_scratch(walk, conjugate, stream);
  } else {
    operators_of(stream).copy(noted(plan_copy(walk, conjugate)), stream);
  }
}

}  // namespace strew
