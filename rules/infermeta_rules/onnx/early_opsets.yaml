format: 1
dialect: onnx

# Before opset 7, nothing broadcasts as in NumPy. An op of that time calls its input `given`, and has a let under the
# input's own name that is laid out for NumPy's way. So the rest of its rule is the same at every opset.
helpers:
  laid_along(first, second, broadcasts, axis):
    doc: The second operand, with its axes under those of the first from `axis` on, or else under the last ones.
    let:
      start: first.rank - second.rank if axis is None else axis + first.rank if axis < 0 else axis
      shape: second.shape + [1] * (first.rank - second.rank - start)
    require:
      - id: same-shape
        that: broadcasts or first.shape == second.shape
        else: before opset 7, {second.shape} goes with {first.shape} only if `broadcast` is set
      - id: broadcast-axis
        when: broadcasts
        that: 0 <= start <= first.rank - second.rank
        else: "{second.shape} does not lie within {first.shape} from axis {start} on"
      - {when: broadcasts, use: "spreads_to(shape, first.shape)"}
    return: prim.reshape(second, shape) if broadcasts else second

  named_element_type(name):
    let:
      names: >-
        ['FLOAT', 'UINT8', 'INT8', 'UINT16', 'INT16', 'INT32', 'INT64', 'STRING', 'BOOL', 'FLOAT16', 'DOUBLE', 'UINT32', 'UINT64']
    require:
      - id: element-type
        that: name in names
        raise: TypeError
        else: "{name} is not one of {names}"
    return: element_type(position(names, name) + 1)

templates:
  two_operands:
    inputs:
      A: T
      B: {type: T, as: given}
    attrs:
      broadcast: {type: bool, default: false}
      axis: {type: int, default: null}
    let:
      B: laid_along(A, given, broadcast, axis)
    require:
      - {id: early-broadcast, use: B}
    variants:
      - since: 7
        inputs: {B: T}
        attrs: {broadcast: null, axis: null}
        let: {B: null}
        drop: [early-broadcast]
