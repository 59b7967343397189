format: 1
dialect: paddle

# Released names that no shipped rule needs any more. They stay for the files of users.
helpers:
  layer_passes(mode, x, firsts, cells, directions, lengths):
    return: layer_results(mode, x, firsts, cells, directions, lengths, 0, None) if len(cells) > 0 else []

  soft_plus(x):
    return: softplus_of(x)

  exponential_below_zero(x, gain, width):
    return: elu_of(x, gain, x / width)

  running(x, at, function, exclusive, reverse):
    return: running_total(x, at, function, exclusive, reverse)

  stacked(parts, axis):
    return: stacked_along(parts, axis)

  shape_of_all(shapes):
    return: broadcast_all(shapes)

  element_pairs(x, y, shape):
    return: broadcast_pairs(x, y, shape)

  laid_out(parameter, shape):
    return: prim.reshape(widened(parameter), shape)

  reached_padding(sizes, counts, taps, strides, before):
    return: overhang(sizes, counts, taps, strides, [1] * len(sizes), before)

  cubic_weight(distance):
    return: tap_weight(distance, True, -0.75)

  cell_step(mode, from_input, state, cell):
    return: >-
      next_state(mode, from_input if mode == 'GRU' else from_input + cell[3], state, [prim.swap_axes(cell[1])],
                 cell[3] if mode == 'GRU' else None, gate_places(mode), usual_activations(mode), 0)

  held_past_end(state, following, time, lengths):
    doc: The following state, but the old one for each sequence that is over by then.
    return: >-
      following if lengths is None
      else [prim.where(along_axis(lengths, 0, 2) > time, new, old) for old, new in zip(state, following)]

  row_of(x, at):
    return: slab(x, at)

  copies_sizes(x, axes):
    return: not is_empty(x.shape)
