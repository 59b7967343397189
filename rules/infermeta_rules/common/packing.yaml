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
      fields: (prim.reshape(packed, packed.shape + [1]) >> shifts) & (2**bits - 1)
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
      weights: (levels - prim.reshape(zeros, zeros.shape + [1])) * prim.reshape(prim.cast(scales, float32), scales.shape + [1])
    return: prim.reshape(weights, levels.shape[:-2] + [prod(levels.shape[-2:])])
