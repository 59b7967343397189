"""Random functions that try the planner's index arithmetic. Elements are int64, so that answers are exact.

A move adds some ops, and gives their result. Each is valid for all sizes, whether they are numbers or formulas.
"""

import math

from infermeta.symbolic.conditions import extremum
from infermeta.symbolic.dims import Dim, of_atom
from support.programs import Builder, sample, with_axis


def random_program(rng, steps=10, sizes=(1, 2, 3, 4, 6)):
    """A builder of views, maps and reductions on plain sizes, and some outputs. `rng` is a random.Random."""
    program = RandomProgram(rng)
    return program.builder, program.outputs([rng.choice(sizes) for _ in range(rng.randint(1, 4))], steps)


def _factors(size):
    if isinstance(size, Dim):
        (monomial, factor), *others = size.terms
        return (
            [size] if others or size.constant or factor < 0 else [*map(of_atom, monomial), *_factors(factor)]
        )
    prime = next((prime for prime in (2, 3, 5) if size > prime and size % prime == 0), None)
    return [size] if prime is None else [prime, *_factors(size // prime)]


def _spreads(shape, target):
    return len(shape) <= len(target) and all(
        a in (1, b) for a, b in zip(shape[::-1], target[::-1], strict=False)
    )


class RandomProgram:
    def __init__(self, rng):
        self.rng, self.builder, self.values = rng, Builder(), []

    def moves(self):
        views = [self.reshape, self.view, self.window, self.join, self.add_pads]
        return [self.map, self.map, self.map, self.reduce, self.normalize, *views]

    def outputs(self, shape, steps):
        self.values.append(self.fresh(tuple(shape)))
        return [self.grown(steps), *self.rng.sample(self.values, self.rng.randint(0, 2))]

    def grown(self, steps):
        for _ in range(steps):
            x = self.values[-1] if self.rng.random() < 0.7 else self.rng.choice(self.values)
            self.values.append(self.rng.choice(self.moves())(x) if x.shape else self.builder.reshape(x, 1))
        return self.values[-1]

    def fresh(self, shape):
        array = sample(shape, "int64", self.rng.randrange(1000))
        return (self.builder.constant if self.rng.random() < 0.2 else self.builder.input)(array)

    def number(self):
        return self.rng.randint(-3, 3)

    def axis(self, x):
        return self.rng.randrange(len(x.shape))

    def combined(self, x, y):
        wider = y if _spreads(x.shape, y.shape) else x
        return self.builder.map(
            self.rng.choice(["add", "subtract", "multiply", "maximum"]), x, y, shape=wider.shape
        )

    def map(self, x):
        rng = self.rng
        fitting = [y for y in self.values if _spreads(y.shape, x.shape) or _spreads(x.shape, y.shape)]
        others = [
            lambda: rng.choice(fitting or [x]),
            lambda: self.fresh(tuple(rng.choice([size, 1]) for size in x.shape)),
            lambda: self.builder.fill(self.number(), "int64"),
        ]
        if 1 in x.shape and rng.random() < 0.3:
            # Each operand is broadcast along another axis.
            y = self.fresh(tuple(2 if size == 1 else 1 for size in x.shape))
            return self.builder.map("add", x, y)
        return self.combined(x, rng.choice(others)())

    def reduce(self, x):
        rng, rank = self.rng, len(x.shape)
        axes = (
            range(self.axis(x), rank) if rng.random() < 0.5 else rng.sample(range(rank), rng.randint(1, rank))
        )
        return self.builder.reduce(rng.choice(["sum", "sum", "max"]), x, *axes)

    def normalize(self, x):
        b, total = self.builder, self.reduce(x)
        return b.map("subtract", x, b.map("negative", total) if self.rng.random() < 0.5 else total)

    def reshape(self, x):
        rng, factors = self.rng, [factor for size in x.shape for factor in _factors(size)]
        if rng.random() < 0.4:
            rng.shuffle(factors)
        cuts = sorted(rng.randint(0, len(factors)) for _ in range(rng.randint(0, 3)))
        shape = [math.prod(factors[a:b]) for a, b in zip([0, *cuts], [*cuts, None], strict=True)]
        return self.builder.reshape(x, *([] if shape == [1] else shape))

    def view(self, x):
        rng, axis = self.rng, self.axis(x)
        if rng.random() < 0.5:
            return self.builder.transpose(x, *rng.sample(range(len(x.shape)), len(x.shape)))
        size = x.shape[axis]
        rest = extremum("max", size - 1, 0)
        walks = [
            *[
                (size - 1, size, -1),
                (0, (size + 1) // 2, 2),
                (1, size // 2, 2),
                (size - 1, (size + 1) // 2, -2),
            ],
            *[(1, rest, 1), (0, rest, 1), (size // 2, size - size // 2, 1), (size // 3, size // 3, 1)],
            (size - 1, extremum("min", size, 1), rng.choice([1, 2**63 - 1])),
        ]
        start, count, step = rng.choice(walks)
        return self.builder.slice(x, axis, *((start, count, step) if count != 0 else walks[0]))

    def window(self, x):
        rng, axis, rank = self.rng, self.axis(x), len(x.shape)
        if rank > 4 or rng.random() < 0.3:
            return self.builder.view(x, (*x.shape, 2), [*range(rank), -1], [1] * rank + [0], [0] * rank)
        size, step = x.shape[axis], rng.choice([1, 1, 2])
        taps = rng.randint(1, min(max(size, 1), 6) if isinstance(size, int) else 3)
        shape = with_axis(x.shape, axis, extremum("max", (size - taps) // step + 1, 0))
        steps = (*with_axis((1,) * rank, axis, step), 1)
        return self.builder.view(x, (*shape, taps), [*range(rank), axis], steps, [0] * rank)

    def join(self, x):
        b, rng = self.builder, self.rng
        if rng.random() < 0.6:
            axis = self.axis(x)
            fitting = [y for y in self.values if len(y.shape) == len(x.shape)]
            fitting = [y for y in fitting if with_axis(y.shape, axis, 0) == with_axis(x.shape, axis, 0)]
            return b.concat(axis, x, rng.choice(fitting or [x]))
        starts, steps = [rng.randint(0, 1) for _ in x.shape], [rng.choice([1, 1, 2]) for _ in x.shape]
        padded = [start + size * step for start, size, step in zip(starts, x.shape, steps, strict=True)]
        return b.pad(x, b.fill(5, "int64"), padded, starts, steps)

    def add_pads(self, x):
        """As in the gradient of slices. The pieces may or may not meet."""
        b, rng, axis, rank = self.builder, self.rng, self.axis(x), len(x.shape)
        size, pads = x.shape[axis], []
        for piece in (x, b.map("negative", x)):
            start, step = rng.choice([(0, 1), (size, 1), (size // 2, 1), (0, 2), (1, 2)])
            places = with_axis((0,) * rank, axis, start), with_axis((1,) * rank, axis, step)
            filler = b.fill(rng.choice([0, 0, 0, 1]), "int64")
            pads.append(b.pad(piece, filler, with_axis(x.shape, axis, 2 * size), *places))
        return b.map("add", *pads)
