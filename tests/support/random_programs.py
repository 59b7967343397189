"""Random programs of views, maps and reductions, which try the planner's index arithmetic."""

import math

from support.programs import Builder, sample


def random_program(rng, steps=10, sizes=(1, 2, 3, 4, 6)):
    """A builder and some outputs. Elements are int64, so that answers are exact. `rng` is a random.Random."""
    builder = Builder()

    def fresh(shape):
        array = sample(shape, "int64", rng.randrange(1000))
        return (builder.constant if rng.random() < 0.2 else builder.input)(array)

    values = [fresh(tuple(rng.choice(sizes) for _ in range(rng.randint(1, 4))))]
    for _ in range(steps):
        x = values[-1] if rng.random() < 0.7 else rng.choice(values)
        grow = rng.choice([_map, _map, _map, _reduce, _normalize, _reshape, _view, _window, _join, _add_pads])
        values.append(grow(builder, rng, x, values, fresh) if builder.shape(x) else builder.reshape(x, 1))
    return builder, [values[-1], *rng.sample(values, rng.randint(0, 2))]


def _broadcasts(a, b):
    return all(m == n or 1 in (m, n) for m, n in zip(a[::-1], b[::-1], strict=False))


def _map(builder, rng, x, values, fresh):
    shape = builder.shape(x)
    other = rng.choice(
        [
            lambda: rng.choice([value for value in values if _broadcasts(builder.shape(value), shape)]),
            lambda: fresh(tuple(rng.choice([size, 1]) for size in shape)),
            lambda: builder.fill(rng.randint(-3, 3), "int64"),
        ]
    )()
    return builder.map(rng.choice(["add", "subtract", "multiply", "maximum"]), x, other)


def _reduce(builder, rng, x, values, fresh):
    rank = len(builder.shape(x))
    axes = (
        range(rng.randrange(rank), rank)
        if rng.random() < 0.5
        else rng.sample(range(rank), rng.randint(1, rank))
    )
    return builder.reduce(rng.choice(["sum", "sum", "max"]), x, *axes)


def _normalize(builder, rng, x, values, fresh):
    total = _reduce(builder, rng, x, values, fresh)
    return builder.map("subtract", x, builder.map("negative", total) if rng.random() < 0.5 else total)


def _reshape(builder, rng, x, values, fresh):
    left, shape = math.prod(builder.shape(x)), []
    for _ in range(rng.randint(0, 3)):
        shape.append(rng.choice([size for size in range(1, 13) if left % size == 0]))
        left //= shape[-1]
    return builder.reshape(x, *shape, *([left] if left != 1 else []))


def _view(builder, rng, x, values, fresh):
    shape = builder.shape(x)
    if rng.random() < 0.5:
        return builder.transpose(x, *rng.sample(range(len(shape)), len(shape)))
    axis = rng.randrange(len(shape))
    bounds = [rng.choice([None, rng.randint(0, shape[axis])]) for _ in range(2)]
    walk = range(shape[axis])[bounds[0] : bounds[1] : rng.choice([1, 2, -1])] or range(shape[axis])
    return builder.slice(x, axis, walk.start, len(walk), walk.step)


def _window(builder, rng, x, values, fresh):
    shape = list(builder.shape(x))
    axis, rank = rng.randrange(len(shape)), len(shape)
    if rank > 4 or rng.random() < 0.3:
        return builder.view(x, (*shape, 2), [*range(rank), -1], [1] * rank + [0], [0] * rank)
    taps = rng.randint(1, max(shape[axis], 1)) if shape[axis] else 1
    shape[axis] -= taps - 1
    return builder.view(x, (*shape, taps), [*range(rank), axis], [1] * (rank + 1), [0] * rank)


def _join(builder, rng, x, values, fresh):
    shape = builder.shape(x)
    if rng.random() < 0.6:
        other = rng.choice([value for value in values if builder.shape(value) == shape])
        return builder.concat(rng.randrange(len(shape)), x, other)
    starts, steps = [rng.randint(0, 1) for _ in shape], [rng.choice([1, 1, 2]) for _ in shape]
    padded = tuple(start + size * step for start, size, step in zip(starts, shape, steps, strict=True))
    return builder.pad(x, builder.fill(5, "int64"), padded, starts, steps)


def _add_pads(builder, rng, x, values, fresh):
    """As in the gradient of slices. The pieces may or may not meet."""
    shape = builder.shape(x)
    axis = rng.randrange(len(shape))
    padded = shape[:axis] + (2 * shape[axis],) + shape[axis + 1 :]
    pads = []
    for piece in (x, builder.map("negative", x)):
        starts, steps = [0] * len(shape), [1] * len(shape)
        starts[axis], steps[axis] = rng.choice(
            [(0, 1), (shape[axis], 1), (shape[axis] // 2, 1), (0, 2), (1, 2)]
        )
        pads.append(
            builder.pad(piece, builder.fill(rng.choice([0, 0, 0, 1]), "int64"), padded, starts, steps)
        )
    return builder.map("add", *pads)
