#version 460
// norm_cells: from each channel's sums to what a map needs to finish a batch norm or a group norm.
//
// Work:      a subgroup takes one group of one batch element.
#include "backend/vulkan/kernels/common/prelude.glsl"
#include "math/kernels/norm/lists.glsl"

int64_t plane(uint p) { return args.planes + int64_t(p) * args.cells * kNumberSize; }
Number sum_of(uint p, uint cell) { return load_number(plane(p), kNumberType, cell); }
void put(uint p, uint cell, Number x) { store_number(plane(2 + p), kNumberType, cell, x); }

Number affine(int64_t list, uint cell, Number otherwise) {
  return list != 0 ? load_number(list, kAffineType, cell % args.channels) : otherwise;
}

Pair subgroup_total(Pair x) {
  UNROLLED for (uint apart = 1; apart < kSubgroup; apart *= 2) x += subgroupShuffleXor(x, apart);
  return x;
}

Number scale_of(Number variance) { return inverse_root(variance + as_number(args.epsilon)); }

void follow(int64_t running, uint group, Number now) {
  const Number momentum = as_number(args.momentum);
  const Number before = load_number(running, kRunningType, group);
  store_number(running, kRunningType, group, (1 - momentum) * before + momentum * now);
}

#define EACH_CELL                                                                          \
  ROLLED for (uint cell = first + gl_SubgroupInvocationID; cell < first + args.group_size; \
              cell += kSubgroup)

// The sums are each cell's variance and mean. Returns the group's mean and scale.
Pair measure(uint group, uint first) {
  const Number anchor = sum_of(1, first);
  Pair total = Pair(0);
  EACH_CELL total += Pair(sum_of(0, cell), sum_of(1, cell) - anchor);
  total = subgroup_total(total) * divide(1, Number(args.group_size));
  const Number mean = anchor + total.y;
  Number between = 0;
  EACH_CELL between += (sum_of(1, cell) - mean) * (sum_of(1, cell) - mean);
  const Number variance = total.x + quotient_of(subgroup_total(Pair(between)).x, args.group_size);
  if (gl_SubgroupInvocationID == 0) {
    store_number(args.mean, kSavedType, group, mean);
    store_number(args.scale, kSavedType, group, scale_of(variance));
    if (args.running_mean != 0) {
      const Number elements = as_number(args.elements);
      follow(args.running_mean, group, mean);
      follow(args.running_variance, group, variance * divide(elements, elements - 1));
    }
  }
  return Pair(mean, scale_of(variance));
}

// The sums are each cell's of grad * (x - mean), and of grad.
void differentiate(uint first, Number mean, Number scale) {
  Pair total = Pair(0);
  EACH_CELL total += Pair(sum_of(0, cell), sum_of(1, cell)) * affine(args.weight, cell, 1);
  total = args.is_frozen ? Pair(0)
                         : subgroup_total(total) * quotient_of(-scale, as_number(args.elements));
  EACH_CELL {
    put(0, cell, mean);
    put(1, cell, scale * affine(args.weight, cell, 1));
    put(2, cell, total.x * scale * scale);
    put(3, cell, total.y);
    store_number(args.weight_grad, kAffineType, cell, sum_of(0, cell) * scale);
    store_number(args.bias_grad, kAffineType, cell, sum_of(1, cell));
    store_number(plane(0), kNumberType, cell, sum_of(0, cell) * scale);
  }
}

void main() {
  const uint group = workgroup() * (kWorkgroupSize / kSubgroup) + gl_SubgroupID;
  const uint first = group * args.group_size;
  if (group >= args.cells / args.group_size) return;
  Pair normal;
  if (args.is_frozen) {
    normal = Pair(load_number(args.running_mean, kRunningType, group),
                  scale_of(load_number(args.running_variance, kRunningType, group)));
  } else if (kBackward) {
    normal =
        Pair(load_number(args.mean, kSavedType, group), load_number(args.scale, kSavedType, group));
  } else {
    normal = measure(group, first);
  }
  if (kBackward) {
    differentiate(first, normal.x, normal.y);
    return;
  }
  EACH_CELL {
    put(0, cell, normal.x);
    put(1, cell, normal.y * affine(args.weight, cell, 1));
    put(2, cell, affine(args.bias, cell, 0));
  }
}
