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
