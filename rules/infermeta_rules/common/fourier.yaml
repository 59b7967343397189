format: 1
dialect: common

# Transforms over axes that are counted from the front. None is scaled.
helpers:
  fitted_to(x, axis, size):
    doc: x cut, or filled with zeros, to a size on one axis.
    let:
      kept: prim.narrow(x, axis, 0, min(size, x.shape[axis]))
    return: prim.pad(kept, 0, with_size(x.shape, axis, size), [0] * x.rank, [1] * x.rank) if size != x.shape[axis] else x

  fft_over(x, axes, inverse):
    return: fft_over(prim.fft(x, axes[-1], inverse), axes[:-1], inverse) if axes else x

  rfft_over(x, axes):
    doc: Of a real signal. The last of the axes is halved.
    return: fft_over(prim.rfft(widened(x), axes[-1]), axes[:-1], False)

  irfft_over(x, axes, size):
    doc: The real signal that has the size on the last of the axes, along which x is half of a spectrum.
    return: prim.irfft(fft_over(fitted_to(x, axes[-1], size // 2 + 1), axes[:-1], True), axes[-1], size)

  spectrum_of(x, axes, inverse, onesided):
    doc: Of a real or a complex signal. Only a real one can be one-sided.
    let:
      half: rfft_over(x, axes)
    return: (prim.conj(half) if inverse else half) if onesided else fft_over(prim.cast(x, complex_dtype(x.dtype)), axes, inverse)

  divided_by(x, number):
    doc: A real or a complex tensor over a real number.
    return: prim.as_complex(prim.as_real(x) / number) if x.dtype in complexes else x / number

  frames_along(x, axis, length, step):
    doc: The axis becomes two, of the frames and of the places in each. Nothing is copied.
    let:
      count: (x.shape[axis] - length) // step + 1
    return: >-
      prim.view(x, x.shape[:axis] + [count, length] + x.shape[axis + 1:], range(axis + 1) + range(axis, x.rank),
                with_size([1] * (x.rank + 1), axis, step), [0] * x.rank)
