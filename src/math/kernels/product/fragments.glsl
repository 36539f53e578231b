// Cooperative matrices, which a subgroup holds in its registers. A `Total` is of float32.
const uint kUnitRows = kUnit & 255;
const uint kUnitColumns = kUnit >> 8 & 255;
const uint kUnitDepth = kUnit >> 16;

#define Total coopmat<float, gl_ScopeSubgroup, kUnitRows, kUnitColumns, gl_MatrixUseAccumulator>
#define LeftFragment \
  coopmat<STREW_FRAGMENTS, gl_ScopeSubgroup, kUnitRows, kUnitDepth, gl_MatrixUseA>
#define RightFragment \
  coopmat<STREW_FRAGMENTS, gl_ScopeSubgroup, kUnitDepth, kUnitColumns, gl_MatrixUseB>

// NVIDIA's driver keeps fragments in registers only if no loop picks them.
#define AT_INDEX(i, n, count, action) \
  if (n < (count)) {                  \
    const uint i = n;                 \
    action;                           \
  }
#define FOUR_FROM(n, i, count, action) \
  AT_INDEX(i, n, count, action)        \
  AT_INDEX(i, n + 1, count, action)    \
  AT_INDEX(i, n + 2, count, action) AT_INDEX(i, n + 3, count, action)
#define EACH_INDEX(i, count, action) FOUR_FROM(0, i, count, action)

// These two are for a matrix in `stash`, whose rows or else columns are `pitch` words apart.
#define STORE_FRAGMENT(fragment, word, pitch) \
  coopMatStore(fragment, stash, word, pitch, gl_CooperativeMatrixLayoutRowMajor)
#define LOAD_FRAGMENT(fragment, word, pitch, by_rows)                                 \
  if (by_rows) {                                                                      \
    coopMatLoad(fragment, stash, word, pitch, gl_CooperativeMatrixLayoutRowMajor);    \
  } else {                                                                            \
    coopMatLoad(fragment, stash, word, pitch, gl_CooperativeMatrixLayoutColumnMajor); \
  }
