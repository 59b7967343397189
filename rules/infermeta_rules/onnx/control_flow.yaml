format: 1
dialect: onnx

helpers:
  stack_of(item, axis, count):
    doc: >-
      The meta of so many tensors like the item, joined along a new axis. After no turn at all, onnxruntime
      gives 0 for each size that is no plain number.
    let:
      dims: "[dim if fixed(dim) or count > 0 else 0 for dim in item.shape]"
      at: axis_in(axis, item.rank + 1)
    return: tensor(dims[:at] + [count] + dims[at:], item.dtype)

  placed_stack(stack, axis, backwards):
    doc: The items that a `loop` has stacked, along another axis and perhaps last first.
    let:
      at: axis_in(axis, stack.rank)
      placed: prim.transpose(prim.flip(stack, [0] if backwards else []), range(1, at + 1) + [0] + range(at + 1, stack.rank))
    return: prim.reshape(placed, stack_of(tensor(stack.shape[1:], stack.dtype), at, stack.shape[0]).shape)

  same_type(first, second):
    return: first.kind != 'tensor' or second.kind != 'tensor' or first.dtype == second.dtype

  declared_shape(taken):
    doc: As in onnxruntime, a number that a Loop makes for its body is 1-D if the body declares any axis for it.
    return: "[1] if taken.kind == 'tensor' and known(taken.rank) and taken.rank > 0 else []"

  loop_turn(body, turn, state):
    doc: >-
      One turn of a Loop. The state is its condition, then the values that it carries. A body that takes an optional
      value may give a plain one for it.
    let:
      results: >-
        run(body, [literal([turn], declared_shape(body.inputs[0]), int64)]
                  + [optional(one, True) if taken.kind == 'optional' and one.kind != 'optional' else one
                     for one, taken in zip(state, body.inputs[1:])])
    require:
      - id: state-type
        for: before, after in zip(state, results)
        that: same_type(before, after)
        raise: TypeError
        else: a turn makes {after} of the state {before}
      - id: next-condition
        when: results[0].kind == 'tensor' and known(results[0].numel)
        that: results[0].numel == 1
        else: the condition that the body gives must have one element, but is {results[0]}
    return: results

  with_same_condition(results, state):
    doc: A body may give its condition with other axes of size 1 than it got it with.
    return: "[prim.reshape(results[0], state[0].shape)] + results[1:]"

  any_turn(body, limit, state):
    doc: >-
      Some turn below the limit, on a state that `settle` gives. The results are followed by the state that the
      turn made and the one that it got, which `settle` hands back as they are.
    let:
      turn: tensor([], int64).value[0]
      named: "[tensor(one.shape, one.dtype, one.value) if is_counter(one) else one for one in state]"
      results: loop_turn(body, turn, named)
      takes_none: True if limit < 1 else False
    require:
      - id: turn-range
        that: turn >= 0 and (limit is None or turn < limit or (fixed(takes_none) and takes_none))
        else: a loop of {limit} turns has no turn {turn}
    return: results + results[:len(state)] + named
    silence:
      - {code: never-fires, check: turn-range, reason: It tells the body what is known of the turn's number.}

  sure_turns(body, first, starts, cover, limit):
    doc: >-
      What the first turn needs, and the last where their number is sure, is part of the contract. It returns no
      values.
    require:
      - {when: starts, use: "loop_turn(body, 0, first)"}
      # Elements that are not known must not keep the names that they had in the first turn.
      - when: limit >= 2
        use: >-
          loop_turn(body, limit - 1,
                    [tensor(one.shape, one.dtype) if one.kind == 'tensor' and not fixed(one) else one for one in cover])
    return: "[]"

  grown_size(sizes, count, starts):
    doc: >-
      A size after so many turns. `sizes` has it before and after the first turn, then before and after any turn.
      It is followed where each turn adds the same, as to the length of a list that is appended to.
    let:
      growth: either(sizes[1] - sizes[0], sizes[3] - sizes[2])
    return: sizes[0] + count * growth if known(growth) else sizes[3] if starts else sizes[0]

  loop_result(cover, stages, count, starts):
    doc: A counter, or a carried value that changes its shape. `cover` holds after any number of turns.
    return: >-
      sequence_of(cover.element, grown_size([stage.length for stage in stages], count, starts))
      if cover.kind == 'sequence'
      else tensor(cover.shape, cover.dtype, [grown_size([stage.value[0] for stage in stages], count, starts)])
      if is_counter(cover)
      else tensor([dim if known(dim) else grown_size([stage.shape[at] for stage in stages], count, starts)
                   for at, dim in enumerate(cover.shape)], cover.dtype)
      if cover.kind == 'tensor' and known(cover.shape)
      else stages[3] if starts else stages[0]

  is_counter(cover):
    return: cover.kind == 'tensor' and known(cover.dtype) and cover.dtype in indices and fixed(cover.shape) and cover.numel == 1

  is_steady(cover):
    return: >-
      known(cover.length) if cover.kind == 'sequence'
      else tracked(cover) if is_counter(cover)
      else cover.kind == 'tensor' and known(cover.shape) and all(known(dim) for dim in cover.shape)

  scanned(body, state, sources, axes, backwards, length):
    doc: The last state of a Scan, and then the stack of each of its items.
    return: >-
      loop([run(body, carried + rows) for turn in range(length)], carried=state,
           rows=[prim.flip(prim.transpose(source, [at] + without_axes(range(source.rank), [at])), [0] if back else [])
                 for source, at, back in zip(sources, axes, backwards)])

  scan_step(body, state, slices):
    doc: What any turn of a Scan gives. Its state keeps its shapes, though not its elements.
    let:
      results: run(body, [tensor(one.shape, one.dtype) for one in state] + slices)
    require:
      - id: output-count
        that: body.output_count >= len(state)
        else: the body gives {body.output_count} values for a state of {len(state)}
      - id: state-shape
        for: before, after in zip(state, results)
        that: before.shape == after.shape and before.dtype == after.dtype
        else: a turn makes {after} of the state {before}
    return: results

ops:
  If:
    doc: The outputs of one of two sub-graphs. Where the condition is open, a size is a choice between theirs.
    inputs: {cond: bool}
    attrs: {then_branch: graph, else_branch: graph}
    let:
      chosen: run(then_branch, []) if cond.value[0] else run(else_branch, [])
    require:
      - id: one-condition
        that: cond.numel == 1
        else: the condition must have one element, but is {cond}
      - id: output-count
        that: then_branch.output_count == else_branch.output_count
        else: one branch gives {then_branch.output_count} values, and the other {else_branch.output_count}
      # Where their types differ, the choice between two outputs has none.
      - id: output-type
        for: k, output in enumerate(chosen)
        when: output.kind == 'tensor' and not known(output.dtype)
        that: same_type(settle(run(then_branch, []), none=[])[k], settle(run(else_branch, []), none=[])[k])
        raise: TypeError
        else: the branches give output {k} different types
    outputs:
      outputs: {like: chosen, list: true}
    compute:
      outputs: chosen
    flops: then_branch.flops if cond.value[0] else else_branch.flops
    examples:
      - given: {cond: "bool[] = True", then_branch: "graph(-> float32[n])", else_branch: "graph(-> float32[3])"}
        gives: ["float32[n]"]
      - given: {cond: "bool[2]", then_branch: "graph(-> float32[3])", else_branch: "graph(-> float32[3])"}
        breaks: one-condition
      - given: {cond: "bool[]", then_branch: "graph(-> float32[3])", else_branch: "graph(->)"}
        breaks: output-count
      - given: {cond: "bool[]", then_branch: "graph(-> float32[3])", else_branch: "graph(-> int32[3])"}
        breaks: output-type

  Loop:
    doc: >-
      Runs the body at most M times, while the condition holds. It gets the turn's number, the condition and the
      carried values. It gives the next condition, the next values, and items that are stacked over the turns. As in
      onnxruntime, the body can end the loop even where `cond` is left out.
    inputs:
      M: {type: int64, optional: true}
      cond: {type: bool, optional: true}
      v_initial: {type: tensors_1, list: true}
    attrs: {body: graph}
    let:
      limit: None if M is None else M.value[0]
      first: "[literal([True], declared_shape(body.inputs[1]), bool) if cond is None else cond] + v_initial"
      width: len(v_initial) + 1
      scans: range(width, body.output_count)
      starts: first[0].value[0] and (M is None or limit >= 1)
      # A short loop is followed turn by turn, as far as its condition is sure.
      turns: >-
        iterate([loop_turn(body, turn, state[:width])
                 for turn in range(highest(int64) if M is None else limit) if state[0].value[0]], state=first)
      unrolled: M is not None and fixed(limit) and 1 <= limit <= 16 and known(turns) and len(turns) > 0
      # Any other is followed until its state settles.
      settled: settle(any_turn(body, limit, state), state=first)
      after: settled[body.output_count:]
      counted: M is not None and fixed(settled[0]) and settled[0].value[0]
      opening: settle(loop_turn(body, 0, first), none=[])
      looped: >-
        loop([with_same_condition(loop_turn(body, turn, state), state)
              for turn in range(highest(int64) if M is None else limit) if state[0].value[0]], state=first)
    require:
      - id: one-condition
        for: given in [M, cond]
        that: given is None or given.numel == 1
        else: the trip count and the condition must each have one element, but one is {given}
      - id: output-count
        that: body.output_count >= width
        else: the body must give a condition and {width - 1} carried values, but gives {body.output_count} in all
      - id: input-count
        that: len(body.inputs) == width + 1
        else: the body must take a turn, a condition and {width - 1} carried values, but takes {len(body.inputs)} in all
    sizes:
      count:
        min: len(turns) if unrolled else max(limit, 0) if counted else 1 if starts else 0
        max: len(turns) if unrolled else unknown if M is None else max(limit, 0)
    outputs:
      v_final_and_scan_outputs:
        like: >-
          turns[-1][1:width] + [onnx.Concat([onnx.Unsqueeze(results[k], [0]) for results in turns], 0) for k in scans]
          if unrolled
          else sure_turns(body, first, starts, settled[:width], limit if counted else 0)
          + [settled[k] if is_steady(settled[k])
             else loop_result(settled[k], [first[k], opening[k], after[width + k], after[k]], count, starts)
             for k in range(1, width)]
          + [stack_of(settled[k], 0, count) for k in scans]
        list: true
    compute:
      v_final_and_scan_outputs: >-
        looped[1:width] + [placed_stack(looped[k], 0, False) for k in scans]
    flops: count * body.flops
    examples:
      - given:
          M: "int64[] = 2"
          v_initial: ["float32[n]"]
          body: "graph(int64[], bool[], float32[-1] -> input1, input2, float32[3])"
        gives: ["float32[n]", "float32[2, 3]"]
      - given: {M: "int64[] = 2", v_initial: ["float32[4]"], body: "graph(int64[], bool[], float32[4] -> input1, int32[4])"}
        breaks: state-type
      - given: {M: "int64[] = 2", v_initial: [], body: "graph(int64[], bool[] -> bool[2])"}
        breaks: next-condition
      - given: {v_initial: ["float32[4]"], body: "graph(int64[], bool[] -> input1, float32[4])"}
        breaks: input-count
    variants:
      - since: 13
        inputs:
          v_initial: {type: tensors_1, kinds: [tensor, sequence], list: true}
      - since: 16
        inputs:
          v_initial: {type: tensors_13, kinds: [tensor, sequence, optional], list: true}
      - since: 19
        inputs:
          v_initial: {type: tensors_19, kinds: [tensor, sequence, optional], list: true}
      - since: 21
        inputs:
          v_initial: {type: tensors_21, kinds: [tensor, sequence, optional], list: true}
      - since: 23
        inputs:
          v_initial: {type: tensors_23, kinds: [tensor, sequence, optional], list: true}
      - since: 24
        inputs:
          v_initial: {type: tensors_24, kinds: [tensor, sequence, optional], list: true}
      - since: 25
        inputs:
          v_initial: {type: tensors_25, kinds: [tensor, sequence, optional], list: true}

  Scan:
    doc: >-
      Runs the body once for each position along an axis of the last `num_scan_inputs` inputs; the others are its
      state. It gives the next state, and items that are stacked over the turns. In opset 8, every input and output
      has a batch axis in front.
    since: 8
    inputs:
      sequence_lens: {type: int64, optional: true}
      initial_state_and_scan_inputs: {type: tensors_1, list: true, as: given}
    attrs:
      body: graph
      num_scan_inputs: int
      directions: {type: "list[int]", default: null, as: input_directions}
    let:
      width: len(given) - num_scan_inputs
      state: given[:width]
      sources: given[width:]
      scans: range(width, body.output_count)
      backwards: input_directions or [0] * num_scan_inputs
      axes: "[axis_in(1, source.rank) for source in sources]"
      length: sources[0].shape[axes[0]]
      batch: sources[0].shape[0]
      step: >-
        scan_step(body, [tensor(one.shape[1:], one.dtype) for one in state],
                  [tensor(one.shape[2:], one.dtype) for one in sources])
      results: >-
        [tensor(one.shape, step[k].dtype) for k, one in enumerate(state)]
        + [tensor([batch] + stack_of(step[k], 0, length).shape, step[k].dtype) for k in scans]
      computed: >-
        unsupported('sequences that have lengths of their own') if sequence_lens is not None
        else loop([scanned(body, entry[:width], entry[width:], [0] * num_scan_inputs, backwards, length)
                   for turn in range(batch)], none=[], entry=given)
    require:
      - id: scan-count
        that: 1 <= num_scan_inputs <= len(given)
        else: "{num_scan_inputs} of {len(given)} inputs cannot be scanned"
      - id: input-lists
        that: len(backwards) == num_scan_inputs and all(back in [0, 1] for back in backwards)
        else: each of {num_scan_inputs} scanned inputs needs a direction of 0 or 1
      - id: same-length
        for: source, at in zip(sources, axes)
        that: source.shape[at] == length
        else: "{source} has {source.shape[at]} steps, and the first scanned input {length}"
      - id: same-batch
        for: one in given + ([] if sequence_lens is None else [sequence_lens])
        that: one.shape[:1] == [batch]
        else: "{one} does not have the batch size {batch}"
    outputs:
      final_state_and_scan_outputs: {like: results, list: true}
    compute:
      final_state_and_scan_outputs: computed
    flops: batch * length * body.flops
    examples:
      - given:
          initial_state_and_scan_inputs: ["float32[4]", "float32[n, 3]"]
          body: "graph(float32[4], float32[3] -> input0, input1)"
          num_scan_inputs: 1
          scan_output_axes: [1]
        gives: ["float32[4]", "float32[3, n]"]
      - given:
          initial_state_and_scan_inputs: ["float32[1, 4]", "float32[1, n, 3]"]
          body: "graph(float32[4], float32[3] -> input0, input1)"
          num_scan_inputs: 1
        gives: ["float32[1, 4]", "float32[1, n, 3]"]
        version: 8
      - given:
          initial_state_and_scan_inputs: ["float32[4]", "float32[2, 3]"]
          body: "graph(float32[4], float32[3] -> input1)"
          num_scan_inputs: 1
        breaks: state-shape
      - given:
          initial_state_and_scan_inputs: ["float32[2, 3]", "float32[1, 3]"]
          body: "graph(float32[3], float32[3] -> input0)"
          num_scan_inputs: 2
        breaks: same-length
    variants:
      - since: 9
        flops: length * body.flops
        inputs: {sequence_lens: null}
        attrs:
          directions: null
          scan_input_axes: {type: "list[int]", default: null}
          scan_input_directions: {type: "list[int]", default: null, as: input_directions}
          scan_output_axes: {type: "list[int]", default: null}
          scan_output_directions: {type: "list[int]", default: null}
        let:
          batch: null
          input_axes: scan_input_axes or [0] * num_scan_inputs
          output_axes: scan_output_axes or [0] * len(scans)
          prepends: scan_output_directions or [0] * len(scans)
          axes: "[axis_in(axis, source.rank) for axis, source in zip(input_axes, sources)]"
          step: scan_step(body, state, [tensor(without_axes(one.shape, [at]), one.dtype) for one, at in zip(sources, axes)])
          results: >-
            [tensor(one.shape, step[k].dtype) for k, one in enumerate(state)]
            + [stack_of(step[k], axis, length) for k, axis in zip(scans, output_axes)]
          looped: scanned(body, state, sources, axes, backwards, length)
          computed: looped[:width] + [placed_stack(looped[k], axis, back) for k, axis, back in zip(scans, output_axes, prepends)]
        drop: [same-batch]
        require:
          - id: input-lists
            that: len(input_axes) == len(backwards) == num_scan_inputs and all(back in [0, 1] for back in backwards)
            else: each of {num_scan_inputs} scanned inputs needs an axis, and a direction of 0 or 1
          - id: output-lists
            that: len(output_axes) == len(prepends) == len(scans) and all(back in [0, 1] for back in prepends)
            else: each of {len(scans)} stacked outputs needs an axis, and a direction of 0 or 1
      - since: 16
        inputs:
          initial_state_and_scan_inputs: {type: tensors_13, list: true, as: given}
      - since: 19
        inputs:
          initial_state_and_scan_inputs: {type: tensors_19, list: true, as: given}
      - since: 21
        inputs:
          initial_state_and_scan_inputs: {type: tensors_21, list: true, as: given}
      - since: 23
        inputs:
          initial_state_and_scan_inputs: {type: tensors_23, list: true, as: given}
      - since: 24
        inputs:
          initial_state_and_scan_inputs: {type: tensors_24, list: true, as: given}
      - since: 25
        inputs:
          initial_state_and_scan_inputs: {type: tensors_25, list: true, as: given}
