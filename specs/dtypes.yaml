# yaml-language-server: $schema=schema.json
#
# The built-in narrow dtypes: stored in 8 or 16 bits, computed in f32.
# A value is a sign bit, then the exponent, then the mantissa. See docs/specs.md.

dtypes:
  # IEEE 754 half precision: up to 65504.
  f16: {go: F16, exponent: 5, mantissa: 10}

  # bfloat16, the upper half of an f32: its range, with 8 significant bits.
  bf16: {go: BF16, exponent: 8, mantissa: 7}

  # OCP's e4m3fn. It gives up the infinities to reach 448, and saturates there.
  e4m3: {go: E4M3, exponent: 4, mantissa: 3, specials: nan-only, overflow: saturate}

  # OCP's e5m2, the upper half of an f16: up to 57344.
  e5m2: {go: E5M2, exponent: 5, mantissa: 2}
