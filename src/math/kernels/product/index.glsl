// From a row, a column or a step of the depth to where the operands are.
#include "backend/vulkan/kernels/common/walk.glsl"

const uint kSize = SIZE_OF(kType);

/// Offsets count elements.
struct Place {
  ivec4 offsets;
  ivec3 position;
};

Place place_of(uint index, uint n) {
  Place place = Place(ivec4(0), ivec3(0));
  UNROLLED for (uint d = 0; d < (kRanks >> 4 * index & 15); ++d) {
    const IndexAxis axis = args.by[index].axes[d];
    place.offsets += int(n) * ivec4(axis.leap[0], axis.leap[1], axis.leap[2], axis.leap[3]);
    place.position += int(n) * ivec3(axis.move[0], axis.move[1], axis.move[2]);
    uint low;
    umulExtended(n, axis.multiplier, n, low);
    n >>= axis.shift;
  }
  return place;
}

/// The place of a factor's row or column. Past the last one, it is that of the last `count`.
Place line_of(uint index, uint n, uint count) {
  Place place = place_of(index, min(n, (args.by[index].count - 1) / count * count));
  place.position += ivec3(args.corner[0], args.corner[1], args.corner[2]);
  return place;
}

/// False in an image's padding.
bool is_stored(uint factor, Place line, Place step) {
  const uvec3 at = uvec3(line.position + step.position);
  return factor != kImage || kImageRank == 0 ||
         all(bvec3(at.x < args.image[0], kImageRank < 2 || at.y < args.image[1],
                   kImageRank < 3 || at.z < args.image[2]));
}

int64_t address_of(i64vec4 matrices, uint factor, Place line, Place step) {
  return matrices[factor] + int64_t(line.offsets[factor] + step.offsets[factor]) * int(kSize);
}
