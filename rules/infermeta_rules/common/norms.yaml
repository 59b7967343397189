format: 1
dialect: common

helpers:
  root_of_squares(total):
    doc: The root of a sum of squares. Where that is 0 the gradient is 0, as that of the plain root would be NaN.
    return: prim.where(total == 0, 0, prim.sqrt(prim.where(total == 0, 1, total)))

  folded_count(x, axes):
    return: prod(x.shape[at] for at in axes)

  mean_over(x, axes, keep):
    return: prim.reduce(x, axes, 'sum', keep) / folded_count(x, axes)

  mean_along(x, axes):
    doc: The mean over axes that are counted from the front. Each is left as a 1.
    return: mean_over(x, axes, True)

  centred(x, axes):
    return: x - mean_along(x, axes)

  mean_square(x, axes):
    return: mean_along(x * x, axes)

  inverse_root(variance, epsilon):
    return: 1 / prim.sqrt(variance + epsilon)

  inverse_rms(x, axes, epsilon):
    return: inverse_root(mean_square(x, axes), epsilon)

  standardised(x, axes, epsilon):
    doc: x with a mean of 0 and a variance of 1 over the axes.
    return: centred(x, axes) * inverse_rms(centred(x, axes), axes, epsilon)

  scaled_and_shifted(x, scale, bias, shape):
    doc: x * scale + bias, where either may be absent. They take the dtype of x, and are laid out under the shape.
    let:
      scaled: x if scale is None else x * prim.reshape(prim.cast(scale, x.dtype), shape)
    return: scaled if bias is None else scaled + prim.reshape(prim.cast(bias, x.dtype), shape)
