format: 1
dialect: common

# Weights of fewer than 8 bits are packed into bytes along their last axis, the low bits first.
helpers:
  packed_count(count, bits):
    doc: The bytes that hold so many numbers.
    return: ceil_div(count * bits, 8)

  unpacked(packed, bits):
    doc: Each number of 1, 2, 4 or 8 bits as a uint8 of its own. The last axis grows.
    let:
      shifts: literal(range(0, 8, bits), [8 // bits], uint8)
      fields: (as_column(packed) >> shifts) & (2**bits - 1)
    return: packed if bits == 8 else prim.reshape(fields, packed.shape[:-1] + [packed.shape[-1] * (8 // bits)])

  block_zero_points(zero_points, bits, blocks):
    doc: >-
      The zero point of each of so many blocks on the last axis, as float32. Those of uint8 are packed, and with None
      it is the middle of the range.
    return: >-
      prim.full([], 2**(bits - 1), float32) if zero_points is None
      else prim.cast(prim.narrow(unpacked(zero_points, bits), -1, 0, blocks) if zero_points.dtype == uint8 else zero_points, float32)

  dequantized_blocks(packed, scales, zero_points, bits):
    doc: >-
      Packed bytes of [..., blocks, bytes], as float32 of [..., blocks * block size]. The scales are [..., blocks], and
      the zero points as in `block_zero_points`.
    let:
      levels: prim.cast(unpacked(packed, bits), float32)
      zeros: block_zero_points(zero_points, bits, packed.shape[-2])
      weights: (levels - as_column(zeros)) * prim.reshape(prim.cast(scales, float32), scales.shape + [1])
    return: prim.reshape(weights, levels.shape[:-2] + [prod(levels.shape[-2:])])

  bit_planes(packed, bits):
    doc: As `unpacked`, but in another order. The lowest field of every byte comes first, then the next field, and so on.
    let:
      fields: prim.reshape(unpacked(packed, bits), packed.shape + [8 // bits])
    return: prim.reshape(prim.swap_axes(fields), packed.shape[:-1] + [packed.shape[-1] * (8 // bits)])

  fraction_bits(dtype):
    return: 7 if dtype == bfloat16 else 10 if dtype == float16 else 23 if dtype == float32 else 52

  float_at(packed, start, dtype):
    doc: The little-endian float of 16 or 32 bits that begins at a byte of the last axis, as float32. That axis is left as a 1.
    let:
      size: bits(dtype) // 8
      places: fraction_bits(dtype)
      top: 2**(bits(dtype) - places - 1) - 1
      word: sum(prim.cast(prim.narrow(packed, -1, start + at, 1), int64) << 8 * at for at in range(size))
      exponent: (word >> places) & top
      fraction: word & (2**places - 1)
      significand: prim.cast(prim.where(exponent == 0, fraction, fraction + 2**places), float64)
      finite: significand * 2 ** prim.cast(prim.maximum(exponent, 1) - (top // 2 + places), float64)
      magnitude: prim.where(exponent < top, finite, prim.where(fraction == 0, prim.full([], inf, float64), nan))
    return: prim.cast(prim.where(word >> (bits(dtype) - 1) == 1, -magnitude, magnitude), float32)

  bits_of_float(x):
    doc: The bits of each float32 or float64, as uint64. Every NaN gives those of the positive quiet one.
    let:
      places: fraction_bits(x.dtype)
      bias: 2**(bits(x.dtype) - places - 2) - 1
      wide: prim.cast(x, float64)
      finite: prim.abs(wide) < inf
      magnitude: prim.where(finite, prim.abs(wide), 0)
      # The logarithm may be off by one beside a power of 2.
      guess: clipped(prim.floor(prim.log(magnitude) / log(2)), 2 - bias, bias - 1)
      exponent: guess + prim.cast(magnitude >= 2 ** (guess + 1), float64) - prim.cast(magnitude < 2 ** guess, float64)
      significand: prim.cast(magnitude / 2 ** exponent * 2**places, uint64)
      unsigned_bits: >-
        prim.where(finite, (prim.cast(exponent + (bias - 1), uint64) << places) + significand,
                   (prim.cast(prim.isnan(wide), uint64) + (4 * bias + 2)) << places - 1)
    return: unsigned_bits | prim.cast((wide < 0) | (1 / wide < 0), uint64) << bits(x.dtype) - 1
