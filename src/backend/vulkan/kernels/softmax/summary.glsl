// The arithmetic of the four forms of softmax. Each boils a line down to a summary, which can be
// built in pieces and merged, and then maps every element with it. The includer defines kLog,
// kBackward and kLines, the lines that a thread works on at once.
#include "backend/vulkan/kernels/common/exponential.glsl"

/// Forward, a line's exponentials sum to total * e^peak. The peak starts at the lowest finite
/// number, so a stretch of -inf sums to 0 rather than NaN. A NaN or +inf shows in the total.
struct Summary {
  Number peak;
  Number total;
};

const Summary kNothing = Summary(kLowest, Number(0));

// Not to be folded into the exponential's own scaling, which would cancel badly.
Number below(Number x, Number peak) {
  precise const Number difference = x - peak;
  return difference;
}

Number term_of(Number x, Number saved, Number peak) {
  if (kBackward) return kLog ? x : x * saved;
  return exponential(below(x, peak));
}

Number total_below(Summary summary, Number peak) {
  return kBackward ? summary.total : summary.total * exponential(below(summary.peak, peak));
}

Summary merged(Summary a, Summary b) {
  const Number peak = max(a.peak, b.peak);
  return Summary(peak, total_below(a, peak) + total_below(b, peak));
}

Summary extended(Summary summary, Number x, Number saved) {
  const Number peak = kBackward ? kLowest : max(summary.peak, x);
  return Summary(peak, total_below(summary, peak) + term_of(x, saved, peak));
}

/// What `result_of` needs in place of a whole line's total. With `safe`, a line that is masked
/// whole gives zeros.
Summary finished(Summary line, bool safe) {
  if (kBackward) return line;
  if (safe && line.total == 0) return line;
  if (!(line.total > 0)) return Summary(line.peak, Number(as_float(kInfinity | 1u << 22)));
  return Summary(line.peak, kLog ? logarithm(line.total) : 1 / line.total);
}

Number result_of(Number x, Number saved, Summary line) {
  if (kBackward) return kLog ? x - exponential(saved) * line.total : saved * (x - line.total);
  return kLog ? below(below(x, line.peak), line.total) : term_of(x, saved, line.peak) * line.total;
}

/// Those in memory are an array that starts at `first`.
Summary load_summary(int64_t first, int64_t i) {
  const uvec4 pair = load(first + i * (2 * kNumberSize), 2 * kNumberSize);
  return Summary(number_of(kFloat32, element(pair, kNumberSize, 0)),
                 number_of(kFloat32, element(pair, kNumberSize, 1)));
}

void store_summary(int64_t first, int64_t i, Summary summary) {
  uvec4 pair = rounded_to(kFloat32, summary.peak);
  insert(pair, kNumberSize, 1, rounded_to(kFloat32, summary.total));
  store(first + i * (2 * kNumberSize), 2 * kNumberSize, pair);
}

Summary summaries[kLines];
