format: 1
dialect: common

helpers:
  indexable(x, axis, index):
    doc: An empty axis has no valid position, so only an empty index may address it.
    require:
      - id: empty-axis
        that: x.shape[axis] > 0 or is_empty(index.shape)
        raise: IndexError
        else: axis {axis} of {x} is empty, so no index is in range
