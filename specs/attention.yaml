# yaml-language-server: $schema=schema.json
kernels:
  - op: attention
    dtype: [f32, f64, f16, bf16]
  - op: gat
    dtype: [f32, f64, f16, bf16]
