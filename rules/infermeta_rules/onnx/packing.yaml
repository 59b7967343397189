format: 1
dialect: onnx

helpers:
  regrouped(x, size, count):
    doc: The last axis as `count` groups of `size`. It is cut, or filled with 0s, to fit.
    let:
      none: "[0] * x.rank"
    return: >-
      prim.reshape(prim.border(x, 0, none, with_size(none, x.rank - 1, size * count - x.shape[-1])), x.shape[:-1] + [count, size])

  place_values(base, count):
    return: literal([base ** place for place in range(count)], [count], int64)

  digits_of(x, base, count):
    doc: Each element of the last axis as `count` digits, the lowest first.
    return: >-
      prim.reshape(as_column(x) // place_values(base, count) % base, x.shape[:-1] + [x.shape[-1] * count])

  from_digits(x, base, size, count):
    doc: Undoes `digits_of`, for `count` numbers of `size` digits.
    return: prim.reduce(regrouped(x, size, count) * place_values(base, size), [-1], 'sum')

templates:
  packed_codes:
    since: 29
    attrs:
      axis: {type: int, default: -1}
      bits: {type: int, default: null, choices: [1, 2, 3, 4, 5, 6, 7, 8]}
      radix: {type: int, default: null}
      group_size: {type: int, default: null}
    let:
      at: axis_in(axis, X.rank)
      base: radix if bits is None else 2 ** bits
      digits: group_size if bits is None else 1
      width: len([place for place in range(63) if 2 ** place < base ** digits])
      groups: ceil_div(codes, digits)
      words: ceil_div(groups * width, word_bits)
      rows: prim.swap_axes(prim.cast(X, int64), at, -1)
    require:
      - use: at
      - id: code-format
        that: (bits is None) == (radix is not None) and (radix is None) == (group_size is None)
        else: give either bits, or both radix and group_size
      - id: group-range
        when: bits is None
        that: 2 <= radix <= 256 and 1 <= group_size <= 62 and log(radix) * group_size < 44 and radix ** group_size < 2 ** 63
        else: the radix is 2 to 256, and a group of one code or more must fit in int64; not so {group_size} codes below {radix}

ops:
  Pack:
    extends: packed_codes
    doc: Small codes along an axis, packed into words from the lowest bit up. A group of codes is one number in the radix.
    inputs: {X: uint8}
    attrs:
      output_type: {type: int, default: 2, choices: [2, 12]}
    let:
      codes: X.shape[at]
      word_bits: 8 if output_type == 2 else 32
      stream: digits_of(from_digits(rows, base, digits, groups), 2, width)
    data: {X: {max: base - 1}}
    outputs:
      Y: {shape: "with_size(X.shape, at, words)", dtype: element_type(output_type)}
    compute:
      Y: prim.swap_axes(prim.cast(from_digits(stream, 2, word_bits, words), Y.dtype), at, -1)
    examples:
      - {given: {X: "uint8[n, 8]", bits: 3}, gives: ["uint8[n, 3]"]}
      - {given: {X: "uint8[21, n]", radix: 3, group_size: 5, axis: 0, output_type: 12}, gives: ["uint32[2, n]"]}
      - {given: {X: "uint8[8]", radix: 3}, breaks: code-format}
      - {given: {X: "uint8[8]", radix: 256, group_size: 8}, breaks: group-range}

  Unpack:
    extends: packed_codes
    doc: Undoes Pack, for `count` codes along the axis.
    inputs: {X: [uint8, uint32]}
    attrs:
      count: {type: int, operand: int64}
    operands: [X, count]
    let:
      codes: count
      word_bits: 8 if X.dtype == uint8 else 32
      found: digits_of(from_digits(digits_of(rows, 2, word_bits), 2, width, groups), base, digits)
    require:
      - use: valid_shape([count])
      - id: word-count
        that: X.shape[at] == words
        else: "{count} codes take {words} words, but axis {axis} has {X.shape[at]}"
    outputs:
      Y: {shape: "with_size(X.shape, at, count)", dtype: uint8}
    compute:
      Y: prim.swap_axes(prim.cast(prim.narrow(found, -1, 0, count), uint8), at, -1)
    examples:
      - {given: {X: "uint8[n, 3]", count: "int64[] = [8]", bits: 3}, gives: ["uint8[n, 8]"]}
      - {given: {X: "uint8[n, 4]", count: 8, bits: 3}, breaks: word-count}

  DequantizePacked:
    doc: The floats that the bytes of a GGUF tensor stand for.
    since: 29
    inputs: {x: uint8}
    attrs:
      format: str
      shape: list[int]
      output_dtype: {type: int, default: 1, choices: [1, 10, 11, 16]}
    let:
      # Each format, with the elements and the bytes of one block.
      formats: >-
        [['q4_0', 32, 18], ['q4_1', 32, 20], ['q5_0', 32, 22], ['q5_1', 32, 24], ['q8_0', 32, 34], ['q8_1', 32, 36],
         ['q2_k', 256, 84], ['q3_k', 256, 110], ['q4_k', 256, 144], ['q5_k', 256, 176], ['q6_k', 256, 210],
         ['q8_k', 256, 292], ['iq1_s', 256, 50], ['iq1_m', 256, 56], ['iq2_xxs', 256, 66], ['iq2_xs', 256, 74],
         ['iq2_s', 256, 82], ['iq3_xxs', 256, 98], ['iq3_s', 256, 110], ['iq4_nl', 32, 18], ['iq4_xs', 256, 136],
         ['tq1_0', 256, 54], ['tq2_0', 256, 66], ['mxfp4', 32, 17], ['nvfp4', 64, 36], ['q1_0', 128, 18], ['q2_0', 64, 18]]
      blocks: "[[elements, size] for name, elements, size in formats if 'gguf:' + name == format]"
      length: prod(shape) // blocks[0][0] * blocks[0][1]
    require:
      - id: format
        that: len(blocks) == 1
        else: there is no format {format}
      - id: whole-blocks
        that: len(valid_shape(shape)) >= 1 and shape[-1] % blocks[0][0] == 0
        else: the last axis of {shape} must hold whole blocks of {blocks[0][0]}
      - id: byte-count
        that: x.shape == [length]
        else: "{shape} takes [{length}] bytes in {format}, not {x.shape}"
    outputs:
      y: {shape: shape, dtype: element_type(output_dtype)}
    examples:
      - {given: {x: "uint8[36]", format: "gguf:q4_0", shape: [2, 32]}, gives: ["float32[2, 32]"]}
      - {given: {x: "uint8[36]", format: q4_0, shape: [2, 32]}, breaks: format}
      - {given: {x: "uint8[36]", format: "gguf:q4_0", shape: [4, 16]}, breaks: whole-blocks}
      - {given: {x: "uint8[35]", format: "gguf:q4_0", shape: [2, 32]}, breaks: byte-count}
