# yaml-language-server: $schema=schema.json
#
# Where the CPU converts to f32 and runs that kernel, a GPU needs one for the dtype.
kernels:
  - op: spmm
    dtype: [e4m3, e5m2]
    reduce: [max, min]
    target: cuda
  - op: [attention, gat]
    dtype: [e4m3, e5m2]
    target: cuda
