# These names are ones that nobody would add to specs/, where they would clash.
dtypes:
  own8: {go: Own8, exponent: 4, mantissa: 3, bias: 8, specials: fnuz}
  own16: {go: Own16, exponent: 6, mantissa: 9, overflow: saturate}

masks:
  # Two steps that interleave, so that a row has many spans.
  combs:
    params: [first, second]
    keep:
      - {from: row % 2, to: row + 20, step: first}
      - {from: 1, to: cols - 1, step: second}

kernels:
  - {op: softmax, dtype: own8, target: cuda, tune: {block: 96, unroll: 1}}
  - {op: sddmm, dtype: own16, dim: 24, target: cuda, tune: {block: 32, unroll: 3}}
