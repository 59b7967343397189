"""Special functions of each element."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]


def special(x: Floats, function: str, order: int, out: Floats) -> None:
    import scipy.special as sc

    if function == "polygamma":
        out[...] = sc.polygamma(order, x) if order else sc.digamma(x)
    elif function == "bessel_i":
        out[...] = (sc.i0, sc.i1)[order](x) if order < 2 else sc.iv(order, x)
    elif function == "bessel_ie":
        out[...] = (sc.i0e, sc.i1e)[order](x) if order < 2 else sc.ive(order, x)
    elif function == "lgamma":
        # SciPy alone has -inf at -inf.
        out[...] = np.where(np.isinf(x), np.inf, sc.gammaln(x))
    else:
        {"erfinv": sc.erfinv, "ndtr": sc.ndtr, "ndtri": sc.ndtri}[function](x, out=out)


def special_of_two(x: Floats, y: Floats, function: str, out: Floats) -> None:
    if function == "nextafter":
        np.nextafter(x, y, out=out)
    else:
        import scipy.special as sc

        sc.gammaincc(x, y, out=out)
