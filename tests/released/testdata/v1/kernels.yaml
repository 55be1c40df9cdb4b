dtypes:
  half: {go: Half, exponent: 8, mantissa: 7, overflow: saturate}

masks:
  recent:
    go: Recent
    params: [count]
    keep: [{from: row - count, to: row}]

kernels:
  - {op: spmm, dtype: half, out: f32, dim: 24, target: avx2}
  - {op: sparse-softmax, dtype: half, out: f32, dim: 1, target: avx2}
