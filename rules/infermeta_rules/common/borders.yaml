format: 1
dialect: common

helpers:
  border_sources(size, before, total, mode):
    doc: For each position of a padded axis, the position that it copies. The mode is `edge`, `wrap` or `reflect`.
    let:
      place: prim.iota(total) - before
      period: max(2 * size - 2, 1)
    return: >-
      prim.minimum(prim.maximum(place, 0), size - 1) if mode == 'edge'
      else place % size if mode == 'wrap'
      else prim.minimum(place % period, period - place % period)

  copied_borders(x, before, shape, mode, at):
    doc: x grown to the shape on the axes from `at` on, with copies of its own elements.
    let:
      grown: >-
        x if before[at] == 0 and shape[at] == x.shape[at]
        else prim.take(x, border_sources(x.shape[at], before[at], shape[at], mode), at)
    return: x if at == x.rank else copied_borders(grown, before, shape, mode, at + 1)

templates:
  padding:
    inputs: {data: T}
    attrs:
      pads: {type: "list[int]", operand: int64}
      mode: {type: str, default: constant, choices: [constant, reflect, edge]}
      value: {type: float, default: 0}
    let:
      axes: None
      places: range(data.rank) if axes is None else axes_in(axes, data.rank)
      before: pads[:data.rank] if axes is None else for_each_axis(data.rank, places, pads, 0)
      after: pads[data.rank:] if axes is None else for_each_axis(data.rank, places, pads[len(places):], 0)
      rank: data.rank if known(data.rank) or axes is not None else len(pads) // 2
      kept: "[dim + min(low, 0) + min(high, 0) for dim, low, high in zip(data.shape, before, after)]"
      filler: prim.full([], value, T)
      filling: value
      cut: prim.border(data, filler, [min(low, 0) for low in before], [min(high, 0) for high in after])
    require:
      - id: pad-count
        that: len(pads) == 2 * len(places)
        else: "{pads} must have two entries for each of {len(places)} axes"
      - id: border-source
        for: size, low, high in (zip(kept, before, after) if mode != 'constant' else [])
        that: size > 0 or (size == 0 and low <= 0 and high <= 0)
        else: an axis with {size} elements left has none to copy into its border
      - id: reflection
        for: size, low, high in (zip(kept, before, after) if mode == 'reflect' else [])
        that: max(low, high) < size or is_empty(kept)
        else: a border of {max(low, high)} cannot mirror an axis of size {size}
    outputs:
      output:
        shape: valid_shape([data.shape[at] + before[at] + after[at] for at in range(rank)])
        dtype: T
        value: >-
          [element(data, [at - low for at, low in zip(place, before)])
           if all(0 <= at - low < dim for at, low, dim in zip(place, before, data.shape)) else filling
           for place in positions(output.shape)]
          if mode == 'constant' and tracked(data) else unknown
    compute:
      output: >-
        prim.border(data, filler, before, after) if mode == 'constant'
        else copied_borders(cut, [max(low, 0) for low in before], output.shape, mode, 0)
    flops: "0"
