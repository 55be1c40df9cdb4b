dtypes:
  e4m3fnuz: {go: E4M3FNUZ, exponent: 4, mantissa: 3, bias: 8, specials: fnuz}
  e6m9: {go: E6M9, exponent: 6, mantissa: 9, overflow: saturate}

masks:
  # Two steps that interleave, so that a row has many spans.
  combs:
    params: [first, second]
    keep:
      - {from: row % 2, to: row + 20, step: first}
      - {from: 1, to: cols - 1, step: second}

kernels:
  - {op: softmax, dtype: e4m3fnuz, target: cuda, tune: {block: 96, unroll: 1}}
  - {op: sddmm, dtype: e6m9, dim: 24, target: cuda, tune: {block: 32, unroll: 3}}
