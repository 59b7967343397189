format: 1
dialect: common

helpers:
  root_of_squares(total):
    doc: The root of a sum of squares. Where that is 0 the gradient is 0, as that of the plain root would be NaN.
    return: prim.where(total == 0, 0, prim.sqrt(prim.where(total == 0, 1, total)))
