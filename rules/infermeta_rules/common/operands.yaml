format: 1
dialect: common

helpers:
  shaped_as(name, x, shape):
    doc: An input, unless it is absent, must have just that shape.
    require:
      - id: operand-shape
        when: x is not None
        that: x.shape == shape
        else: "{name} is {x.shape}, but must be {shape}"

  of_rank(name, x, ranks):
    doc: An input, unless it is absent, must have one of the ranks.
    require:
      - id: rank
        when: x is not None
        that: x.rank in ranks
        else: "{name} is {x.shape}, but its rank must be in {ranks}"

  part_size(name, size, count):
    doc: The size of each of so many equal parts, such as the heads of a hidden axis.
    require:
      - id: equal-parts
        that: count >= 1 and size % count == 0
        else: the {size} elements of {name} do not make {count} equal parts
    return: size // count

  given_together(names, parts):
    require:
      - id: together
        that: all(part is None for part in parts) or all(part is not None for part in parts)
        else: "{names} must be given together, or not at all"

  given_if(wanted, name, x, setting):
    doc: An optional input is there just when the setting, which is put in words, asks for it.
    require:
      - id: needed
        that: (x is not None) == wanted
        else: "{name} must be given with {setting}, and only then"

  element_type(code):
    doc: The dtype that a number of ONNX's TensorProto.DataType stands for.
    require:
      - id: element-type
        that: 1 <= code <= 28
        raise: TypeError
        else: "{code} is the number of no element type"
    return: >-
      [float32, uint8, int8, uint16, int16, int32, int64, string, bool, float16, float64, uint32, uint64,
       complex64, complex128, bfloat16, float8_e4m3fn, float8_e4m3fnuz, float8_e5m2, float8_e5m2fnuz, uint4, int4,
       float4_e2m1fn, float8_e8m0fnu, uint2, int2, float6_e2m3fn, float6_e3m2fn][code - 1]

  is_one_number(x):
    return: x.shape == [] or x.shape == [1]

  holds_one_number(x):
    require:
      - id: one-number
        that: has_one_element(x, 1)
        else: "{x} stands where one number is wanted"

  scalar_operand(x, name):
    doc: The specification wants a 0-D tensor, and runtimes also take a 1-D one of one element.
    require:
      - id: not-scalar
        when: x is not None
        that: has_one_element(x, 1)
        else: "{name} must be one number, but is {x}"
    return: None if x is None else prim.reshape(x, [])
