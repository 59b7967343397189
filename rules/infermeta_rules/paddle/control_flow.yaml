format: 1
dialect: paddle

ops:
  if:
    doc: The results of one of two sub-graphs, as the condition says.
    inputs: {cond: bool}
    attrs: {then_branch: graph, else_branch: graph}
    let:
      chosen: run(then_branch, []) if one_number(cond) else run(else_branch, [])
    require:
      - use: one_number(cond)
      - id: branch-outputs
        that: then_branch.output_count == else_branch.output_count
        else: one branch gives {then_branch.output_count} results and the other {else_branch.output_count}
    outputs:
      out: {like: chosen, list: true}
    compute:
      out: chosen
    flops: then_branch.flops if one_number(cond) else else_branch.flops
    examples:
      - given: {cond: "bool[1] = [False]", then_branch: "graph(-> float32[3])", else_branch: "graph(-> float32[n])"}
        gives: ["float32[n]"]
      - given: {cond: "bool[1]", then_branch: "graph(-> float32[3])", else_branch: "graph(->)"}
        breaks: branch-outputs

  while:
    doc: >-
      Runs the body for as long as the condition holds. The body takes the carried values, and gives the next
      condition followed by the next values.
    inputs:
      cond: bool
      carried: {type: every, list: true, kinds: [tensor, sequence]}
    attrs: {body: graph}
    require:
      - use: one_number(cond)
      - id: body-outputs
        that: body.output_count == len(carried) + 1
        else: the body must give a condition and {len(carried)} values, but gives {body.output_count} results
    sizes:
      turns: {min: "0"}
    outputs:
      out:
        # The first turn stands apart, so that its checks speak of the sizes that come in.
        like: settle(run(body, state)[1:], state=run(body, carried)[1:]) if one_number(cond) else carried
        list: true
    compute:
      out: loop([run(body, state[1:]) for turn in range(2**62) if one_number(state[0])], state=[cond] + carried)[1:]
    flops: turns * body.flops
    examples:
      - given: {cond: "bool[]", carried: ["float32[n, 4]"], body: "graph(float32[-1, 4] -> bool[], input0)"}
        gives: ["float32[n, 4]"]
      - given: {cond: "bool[]", carried: ["float32[4]"], body: "graph(float32[4] -> input0)"}
        breaks: body-outputs
