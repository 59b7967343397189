format: 1
dialect: common

helpers:
  axis_in(axis, rank):
    doc: The axis counted from the front. It must be one of `rank` axes.
    require:
      - id: axis-range
        that: -rank <= axis < rank
        else: there is no axis {axis} in a rank of {rank}
    return: axis + rank if axis < 0 else axis

  axes_in(axes, rank):
    doc: The axes counted from the front. None may be named twice.
    let:
      found: "[axis_in(axis, rank) for axis in axes]"
    require:
      - id: axes-distinct
        that: distinct(found)
        else: "{axes} names an axis twice"
    return: found

  with_size(shape, axis, size):
    doc: The shape with another size on one axis, which is counted from the front.
    return: "[size if at == axis else dim for at, dim in enumerate(shape)]"

  without_axes(shape, axes):
    return: "[dim for at, dim in enumerate(shape) if at not in axes]"

  reduced_shape(shape, axes, keep):
    doc: The shape once the axes are folded; with `keep`, each leaves a 1.
    return: "[1 if at in axes else dim for at, dim in enumerate(shape)] if keep else without_axes(shape, axes)"

  is_empty(shape):
    return: any(dim == 0 for dim in shape)

  with_new_axes(shape, axes):
    doc: The shape with a 1 put in at each of the axes, one after another.
    let:
      at: axis_in(axes[0], len(shape) + 1)
    return: with_new_axes(shape[:at] + [1] + shape[at:], axes[1:]) if len(axes) > 0 else shape

  has_one_element(x, rank):
    doc: Whether x holds one element, on at most so many axes.
    return: x.rank <= rank and all(dim == 1 for dim in x.shape)

  for_each_axis(rank, axes, items, default):
    doc: Items that are given for some axes, laid out over all of them.
    return: "[items[position(axes, at)] if at in axes else default for at in range(rank)]"

  channels_to_front(x):
    doc: A tensor of [batch, *space, channels], as [batch, channels, *space]. It needs the first and the last.
    require:
      - id: rank
        that: x.rank >= 2
        else: the input is {x.shape}, but must have a batch axis and a channel axis
    return: prim.transpose(x, [0, x.rank - 1] + range(1, x.rank - 1))

  channels_to_back(x):
    return: prim.transpose(x, with_channels_last(range(x.rank)))

  with_channels_last(shape):
    return: shape[:1] + shape[2:] + shape[1:2]
