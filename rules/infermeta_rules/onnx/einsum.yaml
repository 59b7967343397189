format: 1
dialect: onnx

ops:
  Einsum:
    extends: common.einsum
    doc: >-
      Sums of products, written as an equation such as `bij,bjk->bik`. A size of 1 broadcasts between operands.
      With no arrow, the result has the ellipsis and then the letters that occur once, in ASCII order.
    since: 12
    types: {T: numbers_1}
    inputs:
      Inputs: {type: T, list: true}
    let: {operands: Inputs}
    outputs:
      Output: {shape: shape, dtype: T}
    compute: {Output: product}
    variants:
      - {since: 28, types: {T: numbers}}
    examples:
      - given: {Inputs: ["float32[b, n, 3]", "float32[b, 3, m]"], equation: "bij, bjk -> bik"}
        gives: ["float32[b, n, m]"]
      - given: {Inputs: ["float32[b, 1, 2, 3]", "float32[1, 5, 3, 4]"], equation: "...kj,...jA"}
        gives: ["float32[b, 5, 4, 2]"]
      - given: {Inputs: ["float32[b, n, n]"], equation: "...ii->...i"}
        gives: ["float32[b, n]"]
      - given: {Inputs: ["float32[...]", "float32[3, 4]"], equation: "ij,jk"}
        gives: ["float32[-1, 4]"]
      - {given: {Inputs: ["float32[2]"], equation: "i->i->i"}, breaks: equation}
      - {given: {Inputs: ["float32[2]"], equation: "i,i"}, breaks: operand-count}
      - {given: {Inputs: ["float32[2]"], equation: "..i"}, breaks: equation-term}
      - {given: {Inputs: ["float32[2]"], equation: "ij"}, breaks: term-rank}
      - {given: {Inputs: ["float32[2]", "float32[2, 2]"], equation: "...,..."}, breaks: ellipsis-rank}
      - {given: {Inputs: ["float32[2]"], equation: "i->j"}, breaks: result-term}
      - {given: {Inputs: ["float32[2, 1]"], equation: "ii"}, breaks: diagonal}
      - {given: {Inputs: ["float32[2]", "float32[3]"], equation: "i,i"}, breaks: broadcast}
