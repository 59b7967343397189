format: 1
dialect: common

helpers:
  unit_coordinates(size, align_corners, dtype):
    doc: The centres of the pixels on an axis that runs from -1 to 1.
    return: prim.iota(size, dtype) * 2 / max(size - 1, 1) - 1 if align_corners else (prim.iota(size, dtype) * 2 + 1) / size - 1
