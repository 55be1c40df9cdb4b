# yaml-language-server: $schema=kgen.schema.json
#
# `go generate` turns this file into the Go package around it. Import that
# package, and kgen's runtime selects its kernels wherever they fit a call.
# Every section is optional, and the built-in dtypes and masks can be named here.

# A dtype is a float of 8 or 16 bits, stored narrow and computed in f32.
# This one becomes the type Tiny and the function NewTiny.
dtypes:
  tiny:
    go: Tiny
    exponent: 3
    mantissa: 4
    # bias: 3             # the default is IEEE's
    # specials: ieee      # or nan-only, or fnuz
    # overflow: saturate  # the default is Inf, or NaN where there is none

# A mask keeps, in each row, the union of inclusive ranges of columns. A range
# may also have `step` and `when`. Expressions are Go's, over row, rows, cols and
# the parameters, with min and max; quote one that holds a comma.
# This one becomes the function Anchored(first, recent int).
masks:
  anchored:
    go: Anchored
    params: [first, recent]
    keep:
      - {from: 0, to: "min(first - 1, row)"}
      - {from: row - recent, to: row}

# An entry stands for every combination of its lists, and brings the kernels of
# its backward pass. The ops are softmax, sparse-softmax, spmm, sddmm, attention and gat.
kernels:
  - op: spmm
    dtype: [f32, tiny]
    dim: [48, any]  # a width fixed in the code, and a kernel for all others
    reduce: sum     # or mean, max, min
  - op: softmax
    dtype: tiny
    axis: last
    pattern: [dense, anchored]
