"""Random functions on symbolic sizes, with every op of the IR."""

import math
from collections import defaultdict

import numpy as np

from infermeta.symbolic.broadcast import broadcast
from infermeta.symbolic.conditions import any_of, at_most, choice, equal, extremum, negate
from infermeta.symbolic.dims import evaluate, symbols_of
from infermeta.symbolic.facts import Facts
from support.programs import sample, with_axis
from support.random_programs import RandomProgram

_MOST_ELEMENTS = 1500


def flipped_and_counted(x, flipped, count):
    assert x.flags.c_contiguous
    flipped[...], count[...] = np.flip(x), x.size


class RandomFunction(RandomProgram):
    """Its sizes come from n, m and k. An input may have a symbol of its own, which `completed` gives a value."""

    def __init__(self, rng, flow=True):
        super().__init__(rng)
        self._flow, self._depth, self._draws = flow, 0, {}
        self._free = self.builder.symbols("n m k", hint=rng.choice([1, 3, 200]))
        # The sizes that a move may use, and about how large each symbol gets.
        self._sizes, self._largest = list(self._free), defaultdict(lambda: 4)
        self.builder.parameter(self._free, "bool")

    def results(self, steps=8):
        dims = [*self._free, *self._free, 1, 2, 3]
        return self.outputs([self.rng.choice(dims) for _ in range(self.rng.randint(1, 3))], steps)

    def completed(self, sizes):
        sizes = dict(sizes)
        for name, draw in self._draws.items():
            sizes[name] = draw(sizes)
        return sizes

    def moves(self):
        if self._most(math.prod(self.values[-1].shape)) > _MOST_ELEMENTS:
            return [self.reduce]
        opened = [self.open_broadcast, self.open_broadcast, self.open_reduce, self.expand, self.equal_size]
        alone = [self.gather, self.scatter, self.product, self.convolve, self.scan, self.sort, self.count]
        flow = [self.branch, self.branch, self.loop, self.loop, self.read, self.let, self.extern]
        return super().moves() + opened + alone + (flow if self._flow and self._depth < 2 else [])

    def _most(self, size):
        return evaluate(size, self._largest)

    def _is_given(self, size):
        return symbols_of(size) <= self.builder.hints.keys()

    def fresh(self, shape):
        b, rng = self.builder, self.rng
        if all(isinstance(size, int) for size in shape) and rng.random() < 0.5:
            return b.constant(sample(shape, "int64", rng.randrange(1000)))
        if all(isinstance(size, int) or str(size) in b.hints for size in shape):
            return b.parameter(shape, "int64")
        steps = b.map("multiply", b.iota(math.prod(shape)), b.fill(rng.randint(2, 9), "int64"))
        return b.reshape(b.map("remainder", steps, b.fill(11, "int64")), *shape)

    def number(self):
        return self.rng.choice([super().number(), self.rng.choice(self._sizes) - 2])

    def _condition(self):
        rng = self.rng
        a, b = rng.choice(self._sizes), rng.choice([*self._sizes, 0, 1, 2])
        return rng.choice([equal(a, b), at_most(a, b), equal(a % 2, 0), negate(equal(a, b))])

    def _symbol(self, size, options):
        """A new one that is among `options(size)` in each call."""
        b = self.builder
        if not self._is_given(size):
            new = b.let(choice(self._condition(), *options(size)[-2:]))
        else:
            (new,) = b.symbols(f"p{len(b.ranges)}", hint=self.rng.choice([1, 3]))
            b.parameter((new,), "bool")
            self._draws[str(new)] = lambda sizes: self.rng.choice(options(evaluate(size, sizes)))
        self._largest[str(new)] = self._most(size)
        return new

    def _narrower(self, shape):
        """A shape that broadcasts to this one, along axes that only the call knows."""
        sizes = list(shape)
        for axis, size in enumerate(shape):
            if size != 1 and self.rng.random() < 0.6:
                sizes[axis] = self._symbol(size, lambda size: [1, size])
                self.builder.require(any_of([equal(sizes[axis], 1), equal(sizes[axis], size)]), "narrower")
            elif self.rng.random() < 0.3:
                sizes[axis] = 1
        return tuple(sizes)

    def open_broadcast(self, x):
        b, axis = self.builder, self.axis(x)
        size = x.shape[axis]
        if isinstance(size, int) or not self._is_given(size) or self.rng.random() < 0.5:
            y = self.fresh(self._narrower(x.shape))
            return b.map("subtract", x, b.map("abs", y) if self.rng.random() < 0.5 else y, shape=x.shape)
        # Either operand may be the one that is broadcast.
        other = self._symbol(size, lambda size: [0, 1, 3] if size == 1 else [1, size])
        agree = any_of([equal(size, other), equal(size, 1), equal(other, 1)])
        b.require(agree, "broadcast")
        facts = Facts()
        facts.assume(agree)
        y = self.fresh(with_axis((1,) * len(x.shape), axis, other))
        whole = b.map("add", x, y, shape=with_axis(x.shape, axis, broadcast(facts, size, other)))
        self.values.append(whole)
        return b.reduce_to("sum", whole, x.shape) if self.rng.random() < 0.3 else whole

    def open_reduce(self, x):
        b = self.builder
        first, second = (b.reduce_to("sum", y, self._narrower(x.shape)) for y in (x, b.map("abs", x)))
        self.values += first, second
        return b.map("add", first, second, shape=x.shape) if self.rng.random() < 0.6 else first

    def expand(self, x):
        y, rank = self.builder.map("negative", self.fresh(self._narrower(x.shape))), len(x.shape)
        steps = [choice(negate(equal(size, 1)), 1, 0) for size in y.shape]
        wide = self.builder.view(y, x.shape, range(rank), steps, [0] * rank)
        return self.combined(x, wide) if self.rng.random() < 0.6 else wide

    def equal_size(self, x):
        """From here on one size has two formulas."""
        b, axis = self.builder, self.axis(x)
        twin = self._symbol(x.shape[axis], lambda size: [size, size])
        b.require(equal(twin, x.shape[axis]), "equal")
        y = self.fresh(with_axis(x.shape, axis, twin))
        return b.map("add", x, y, shape=self.rng.choice([x, y]).shape)

    def _indices(self, x, axis):
        """In range, of both signs, and how many there are along the axis. An empty axis has none."""
        b, size = self.builder, x.shape[axis]
        count = self.rng.choice([size, extremum("min", size, 2), 2 * size])
        raw = self.fresh(with_axis(self._narrower(with_axis(x.shape, axis, 1)), axis, count))
        turned = b.map("remainder", raw, b.fill(2 * size, "int64"))
        return b.cast(
            b.map("subtract", turned, b.fill(size, "int64")), self.rng.choice(["int32", "int64"])
        ), count

    def gather(self, x):
        axis = self.axis(x)
        index, count = self._indices(x, axis)
        return self.builder.gather(x, index, axis, shape=with_axis(x.shape, axis, count))

    def scatter(self, x):
        rng, axis = self.rng, self.axis(x)
        index, count = self._indices(x, axis)
        shape = with_axis(x.shape, axis, count)
        updates = (
            self.fresh(shape) if rng.random() < 0.7 else self.builder.fill(self.number(), "int64", shape)
        )
        return self.builder.scatter(rng.choice(["assign", "sum"]), x, index, updates, axis)

    def _small_floats(self, x):
        """Sums of their products are exact."""
        return self.builder.cast(self.builder.map("fmod", x, self.builder.fill(7, "int64")), "float64")

    def product(self, x):
        b, rng = self.builder, self.rng
        x = x if len(x.shape) > 1 else b.reshape(x, 1, *x.shape)
        y = self.fresh((*self._narrower(x.shape[:-2]), x.shape[-1], rng.choice([*self._free, 2])))
        operands = (x, y) if rng.random() < 0.5 else map(self._small_floats, (x, y))
        return b.cast(b.matmul(*operands, batch=x.shape[:-2]), "int64")

    def convolve(self, x):
        b, rng = self.builder, self.rng
        x = x if len(x.shape) > 2 else b.reshape(x, *[1] * (3 - len(x.shape)), *x.shape)
        groups, rank = rng.choice([1, 2]), len(x.shape) - 2
        filters, taps = rng.choice([1, 3, self._free[0]]), rng.choice([1, 2, self._free[1] // 2 + 1])
        weight = self.fresh((groups * filters, x.shape[1], taps, *[2] * (rank - 1)))
        x = b.concat(1, x, b.map("negative", x)) if groups == 2 else x
        strides = tuple(rng.choice([1, 2, self._free[2] // 2 + 1]) for _ in range(rank))
        dilations = tuple(rng.randint(1, 2) for _ in range(rank))
        before = tuple((size - 1) * gap for size, gap in zip(weight.shape[2:], dilations, strict=True))
        after = tuple(rng.randint(0, 1) for _ in range(rank))
        operands = map(self._small_floats, (x, weight))
        return b.cast(b.conv(*operands, strides, dilations, groups, before, after), "int64")

    def scan(self, x):
        return self.builder.scan(self.rng.choice(["sum", "max"]), x, self.axis(x))

    def sort(self, x):
        return self.builder.argsort(x, self.axis(x), self.rng.random() < 0.5)

    def count(self, x):
        b = self.builder
        return self.combined(x, b.reshape(b.iota(math.prod(x.shape)), *x.shape))

    def let(self, x):
        axis = self.axis(x)
        named = self.builder.let(x.shape[axis])
        self._largest[str(named)] = self._most(x.shape[axis])
        return self.builder.reshape(x, *with_axis(x.shape, axis, named))

    def _total(self, x):
        return self.builder.reshape(self.builder.reduce("sum", x, *range(len(x.shape))))

    def _from_data(self, x):
        b = self.builder
        (size,) = b.read(b.map("remainder", self._total(x), b.fill(4, "int64")), spans=((0, 3),))
        self._sizes.append(size)
        return size

    def read(self, x):
        axis, size = self.axis(x), self._from_data(x)
        if self.rng.random() < 0.5:
            return self.builder.slice(x, axis, 0, extremum("min", size, x.shape[axis]))
        return self.builder.concat(axis, x, self.fresh(with_axis(x.shape, axis, size)))

    def extern(self, x):
        flipped, count = self.builder.extern(flipped_and_counted, [x], (x.shape, "int64"), ((), "int64"))
        self.values.append(count)
        return flipped

    def _scoped(self, body):
        def scoped(*arguments):
            values, sizes = self.values, self._sizes
            self.values, self._sizes, self._depth = list(values), list(sizes), self._depth + 1
            given = body(*arguments)
            self.values, self._sizes, self._depth = values, sizes, self._depth - 1
            return given

        return scoped

    def branch(self, x):
        b, rng, count = self.builder, self.rng, self.rng.randint(1, 3)

        def like_x(y):
            rank = len(x.shape)
            return y if len(y.shape) == rank else b.reshape(y, *[1] * (rank - 1), math.prod(y.shape))

        def arm():
            self.values.append(x)
            last = self.grown(rng.randint(0, 3))
            others = [last, rng.choice(self.values), self.fresh((2,))]
            return [*map(like_x, [last, *[rng.choice(others) for _ in range(count - 1)]]), self.number()]

        *outputs, size = b.branch(self._condition(), self._scoped(arm), self._scoped(arm))
        op = b.ops[-1]
        for name, *sizes in zip(op.symbols, op.then.sizes, op.otherwise.sizes, strict=True):
            self._largest[name] = max(map(self._most, sizes))
        self._sizes.append(extremum("max", size, 0))
        self.values += outputs[1:]
        return outputs[0]

    def loop(self, x):
        b, rng, axis = self.builder, self.rng, self.axis(x)
        outer, changes, other = set(b.ranges), rng.random() < 0.4, rng.choice([x, *self.values])

        def body(turn, state, second, counter):
            self._largest[str(state.shape[axis])] = self._most(x.shape[axis]) + 4 * changes
            self._sizes += turn, extremum("max", counter, 0)
            self.values += second, state
            if rng.random() < 0.2:
                b.break_if(self._condition())
            made = self.grown(rng.randint(0, 3))
            if rng.random() < 0.3:
                b.break_if(equal(self._from_data(made), 0))
            following = made if made.shape == state.shape else self.combined(state, self._total(made))
            if changes and rng.random() < 0.7:
                following = b.concat(axis, following, b.reduce("sum", following, axis))
            elif changes:
                following = b.slice(following, axis, 0, state.shape[axis] // 2)
            kept = rng.choice([y for y in self.values if y.shape == second.shape])
            steady = [y for y in self.values if all(symbols_of(size) <= outer for size in y.shape)]
            return [following, kept, *rng.choices(steady, k=rng.randint(0, 2)), counter + turn - 1]

        limit = rng.choice([*self._free, self._free[0] - 2, 0, 2])
        changing = [(0, axis)] * changes
        last, *others, counter, count = b.loop(
            limit, self._scoped(body), [x, other], [self._free[1]], changing
        )
        self._largest[str(last.shape[axis])] = self._most(x.shape[axis]) + 4 * changes
        self._sizes += count, extremum("max", counter, 0)
        self.values += last, *others
        return rng.choice([last, others[-1]])
