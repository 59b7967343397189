"""Interprets the PTX of a kernel with NumPy, all threads side by side, to try compiled code without a GPU.

It knows the instructions that the tested kernels reach. It refuses an access that is stray or not aligned, and a
barrier, shuffle or matrix instruction that only some of its threads come to.
"""

import re

import numpy as np

from infermeta.support.dtypes import numpy_dtype

_TYPES = {"pred": np.dtype(np.uint8)} | {
    f"{letter}{bits}": np.dtype(f"{kind}{bits // 8}")
    for letter, kind in zip("busf", "uuif", strict=True)
    for bits in (8, 16, 32, 64)
    if (letter, bits) != ("f", 8)
}
_COMPARISONS = {"eq": np.equal, "lt": np.less, "le": np.less_equal, "gt": np.greater, "ge": np.greater_equal}
_COMPARISONS["ne"] = lambda a, b: (a < b) | (a > b)
_ROUNDINGS = {"rzi": np.trunc, "rni": np.rint, "rmi": np.floor, "rpi": np.ceil}
_PLAIN = {
    "add": np.add,
    "sub": np.subtract,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "min": np.fmin,
    "max": np.fmax,
    "neg": np.negative,
    "abs": np.abs,
    "sqrt": np.sqrt,
    "ex2": np.exp2,
    "lg2": np.log2,
    "rem": np.fmod,
    "rcp": np.reciprocal,
    "rsqrt": lambda a: 1 / np.sqrt(a),
    "copysign": lambda sign, size: np.copysign(size, sign),
    "div": lambda a, b: a / b if a.dtype.kind == "f" else (a - np.fmod(a, b)) // b,
}
_OPERAND = re.compile(r"\{[^}]*\}|[^,\s][^,]*")
_TOGETHER = ("bar", "shfl", "ldmatrix", "mma")


def _fragments(lanes, values):
    """Where in a matrix each value of each thread of a warp lies. Both are (size, stride) pairs, fastest first."""

    def places(layout):
        digits = np.unravel_index(
            np.arange(np.prod([size for size, _ in layout])), [size for size, _ in layout], "F"
        )
        return sum(digit * stride for digit, (_, stride) in zip(digits, layout, strict=True))

    return places(lanes)[:, None] + places(values)


# Those of mma.m16n8k16, in which a is [k, m], b is [k, n] and c is [n, m]; and of ldmatrix.x4, by [thread, element].
_A = _fragments([(4, 32), (8, 1)], [(2, 16), (2, 8), (2, 128)])
_B = _fragments([(4, 16), (8, 1)], [(2, 8), (2, 64)])
_C = _fragments([(4, 32), (8, 1)], [(2, 16), (2, 8)])
_LOADED = _fragments([(4, 2), (8, 8)], [(2, 1), (4, 64)])
_LOADED_TRANSPOSED = _fragments([(4, 16), (8, 1)], [(2, 8), (4, 64)])


class Program:
    def __init__(self, ptx):
        head, body = ptx[ptx.index(".entry") :].split("{", 1)
        self.ptx = ptx
        self.name = re.match(r"\.entry ([\w$]+)", head)[1]
        self.parameters = re.findall(r"\.param \.(\w+) (\w+)", head)
        self.most_threads = int(re.search(r"\.maxntid (\d+)", head)[1])
        self.shared_bytes = sum(map(int, re.findall(r"\.shared .*\[(\d+)\]", ptx)))
        self.labels, self.instructions = {}, []
        for line in re.sub(
            r"//.*", "", body[: body.index("\n}\n\n") if "\n}\n\n" in body else None]
        ).splitlines():
            line = line.strip()
            if line.endswith(":"):
                self.labels[line[:-1]] = len(self.instructions)
            elif found := re.fullmatch(r"(?:@(!?)(\S+)\s+)?([a-z][\w.]*)\s*(.*);", line):
                negated, guard, opcode, operands = found.groups()
                self.instructions.append((negated, guard, opcode.split("."), _OPERAND.findall(operands)))


class Launch:
    """`memory.view(addresses, dtype, count)` gives an array and positions in it."""

    def __init__(self, program, blocks, threads, arguments, memory):
        self.program, self.memory, self.threads = program, memory, threads
        self.arguments = {name: value for (_, name), value in zip(program.parameters, arguments, strict=True)}
        numbers = np.arange(blocks * threads, dtype=np.uint64)
        self.registers = {"%tid.x": numbers % threads, "%ctaid.x": numbers // threads}
        self.registers["%nctaid.x"] = np.full_like(numbers, blocks)
        self.registers["%ntid.x"] = np.full_like(numbers, threads)
        self.shared = np.full(blocks * program.shared_bytes, 0xFF, np.uint8)
        self.places = np.zeros(len(numbers), np.int64)
        self.active = numbers

    def run(self):
        instructions, places = self.program.instructions, self.places
        end, joins = len(instructions), set(self.program.labels.values())
        waits = np.array([opcode[0] in _TOGETHER for _, _, opcode, _ in instructions] + [True])
        with np.errstate(all="ignore"):
            while (first := places.min()) < end:
                free = places[~waits[places]]
                place = free.min() if len(free) else first
                here = np.flatnonzero(places == place)
                while True:
                    negated, guard, (name, *options), operands = instructions[place]
                    place += 1
                    self.active = here[(self.registers[guard][here] != 0) != bool(negated)] if guard else here
                    if name in ("bra", "ret"):
                        places[here] = place
                        places[self.active] = self.program.labels[operands[0]] if operands else end
                        break
                    self.execute(name, options, operands)
                    if place in joins or waits[place]:
                        places[here] = place
                        break

    def read(self, operand, dtype):
        if operand in self.registers:
            bits = self.registers[operand][self.active]
        else:
            bits = np.full(len(self.active), _constant(operand) % 2**64, np.uint64)
        return bits.astype(f"u{dtype.itemsize}").view(dtype)

    def write(self, operand, values):
        if operand not in self.registers:
            self.registers[operand] = np.zeros(len(self.places), np.uint64)
        self.registers[operand][self.active] = (
            values.view(f"u{values.itemsize}") if values.dtype.kind == "f" else values
        )

    def execute(self, name, options, operands):
        types = [_TYPES[option] for option in options if option in _TYPES]
        if name == "mma":
            self._mma(options, *operands)
        elif name in _PLAIN:
            self.write(operands[0], _PLAIN[name](*(self.read(each, types[0]) for each in operands[1:])))
        else:
            getattr(self, f"_{name}")(options, *types, *operands)

    def _locate(self, options, dtype, operand, count=1):
        base, _, offset = operand.strip("[]").partition("+")
        if "shared" not in options:
            assert "global" in options, options
            return self.memory.view(self.read(base, _TYPES["s64"]) + int(offset or 0), dtype, count)
        addresses, size = self.read(base, _TYPES["s32"]) + int(offset or 0), self.program.shared_bytes
        assert ((addresses >= 0) & (addresses + count * dtype.itemsize <= size)).all(), (
            "a stray shared access"
        )
        assert not (addresses % (count * dtype.itemsize)).any(), "a shared access that is not aligned"
        return self.shared.view(dtype), (addresses + self.active // self.threads * size) // dtype.itemsize

    def _ld(self, options, dtype, target, address):
        if "param" in options:
            name, _, offset = address.strip("[]").partition("+")
            self.write(target, self.read(str(self.arguments[name] >> 8 * int(offset or 0)), dtype))
            return
        elements, positions = self._locate(options, dtype, address, len(_parts(target)))
        for each, register in enumerate(_parts(target)):
            self.write(register, elements[positions + each])

    def _st(self, options, dtype, address, value):
        elements, positions = self._locate(options, dtype, address, len(_parts(value)))
        for each, register in enumerate(_parts(value)):
            elements[positions + each] = self.read(register, dtype)

    def _red(self, options, dtype, address, value):
        _PLAIN[options[1]].at(*self._locate(options, dtype, address), self.read(value, dtype))

    def _atom(self, options, dtype, target, address, expected, value):
        assert "cas" in options
        elements, positions = self._locate(options, dtype, address)
        expected, value = self.read(expected, dtype), self.read(value, dtype)
        found = np.empty_like(value)
        for thread in np.random.default_rng(0).permutation(len(found)):
            found[thread] = elements[positions[thread]]
            if found[thread] == expected[thread]:
                elements[positions[thread]] = value[thread]
        self.write(target, found)

    def _all_of_each(self, size):
        assert set(np.bincount(self.active // size)) <= {0, size}, f"not all {size} threads came"

    def _bar(self, options, number):
        self._all_of_each(self.threads)

    def _shfl(self, options, dtype, target, value, mask, clamp, members):
        assert options[:2] == ["sync", "bfly"]
        assert (self.read(clamp, dtype) == 31).all() and (self.read(members, dtype) == 2**32 - 1).all()
        self._all_of_each(32)
        mask = self.read(mask, dtype)
        assert (mask < 32).all()
        self.write(target.split("|")[0], self.read(value, dtype)[np.arange(len(mask)) ^ mask])

    def _ldmatrix(self, options, dtype, target, address):
        assert options[:4] == ["sync", "aligned", "m8n8", "x4"]
        self._all_of_each(32)
        elements, positions = self._locate(options, dtype, address, 8)
        lines = elements[positions[:, None] + np.arange(8)].reshape(-1, 256)
        own = np.ascontiguousarray(lines[:, _LOADED_TRANSPOSED if "trans" in options else _LOADED])
        for register, words in zip(_parts(target), own.view(np.uint32).reshape(-1, 4).T, strict=True):
            self.write(register, words)

    def _mma(self, options, target, a, b, c):
        assert options[:6] + options[8:] == ["sync", "aligned", "m16n8k16", "row", "col", "f32", "f32"]
        self._all_of_each(32)
        half = numpy_dtype({("f16", "f16"): "float16", ("bf16", "bf16"): "bfloat16"}[tuple(options[6:8])])

        def matrices(operand, dtype, fragments, columns):
            own = np.stack([self.read(each, _TYPES["u32"]) for each in _parts(operand)], 1).view(dtype)
            whole = np.empty((len(own) // 32, fragments.size), np.float32)
            whole[:, fragments] = own.reshape(-1, *fragments.shape)
            return whole.reshape(len(whole), -1, columns)

        sums = matrices(b, half, _B, 8).swapaxes(1, 2) @ matrices(a, half, _A, 16) + matrices(
            c, np.float32, _C, 16
        )
        for register, values in zip(
            _parts(target), sums.reshape(-1, 128)[:, _C].reshape(-1, 4).T, strict=True
        ):
            self.write(register, np.ascontiguousarray(values))

    def _mov(self, options, dtype, target, source):
        targets, sources = _parts(target), _parts(source)
        parts = [self.read(each, np.dtype(f"u{dtype.itemsize // len(sources)}")) for each in sources]
        whole = np.stack(parts, 1).view(f"u{dtype.itemsize // len(targets)}")
        for register, values in zip(targets, whole.T, strict=True):
            self.write(register, values & 1 if "pred" in options else values)

    def _cvta(self, options, dtype, target, source):
        assert "global" in options
        self._mov(options, dtype, target, source)

    def _not(self, options, dtype, target, a):
        self.write(target, self.read(a, dtype) == 0 if "pred" in options else ~self.read(a, dtype))

    def _mul(self, options, dtype, target, a, b, addend=None):
        a, b = self.read(a, dtype), self.read(b, dtype)
        if "wide" in options or "hi" in options:
            wide = np.dtype(f"{dtype.kind}{2 * dtype.itemsize}")
            a, b = a.astype(wide), b.astype(wide)
        product = (a * b >> 8 * dtype.itemsize).astype(dtype) if "hi" in options else a * b
        self.write(target, product if addend is None else product + self.read(addend, product.dtype))

    _mad = _mul

    def _fma(self, options, dtype, target, *operands):
        a, b, c = (self.read(each, dtype).astype(np.longdouble) for each in operands)
        exact = a * b + c
        result = exact.astype(dtype)
        if "rm" in options:
            result = np.where(result > exact, np.nextafter(result, -np.inf), result)
        if "rz" in options:
            result = np.where(abs(result) > abs(exact), np.nextafter(result, 0), result)
        self.write(target, result)

    def _shl(self, options, dtype, target, a, by, shift=np.left_shift):
        self.write(
            target, shift(self.read(a, dtype), np.minimum(self.read(by, _TYPES["u32"]), 64).astype(dtype))
        )

    def _shr(self, *arguments):
        self._shl(*arguments, shift=np.right_shift)

    def _bfe(self, options, dtype, target, a, start, length):
        bits = 8 * dtype.itemsize
        self.write(target, self.read(a, dtype) << bits - int(start) - int(length) >> bits - int(length))

    def _bfi(self, options, dtype, target, field, a, start, length):
        mask = dtype.type((1 << int(length)) - 1 << int(start))
        self.write(target, self.read(a, dtype) & ~mask | self.read(field, dtype) << int(start) & mask)

    def _prmt(self, options, dtype, target, a, b, picks):
        both = np.stack([self.read(a, dtype), self.read(b, dtype)], 1).view(np.uint8)
        picks = self.read(picks, dtype)[:, None] >> np.arange(0, 16, 4) & 15
        picked = np.take_along_axis(both, picks & 7, 1)
        self.write(target, np.where(picks > 7, (picked >> 7) * 255, picked).view(dtype)[:, 0])

    def _setp(self, options, dtype, target, a, b):
        a, b, test = self.read(a, dtype), self.read(b, dtype), options[0]
        unordered = (a != a) | (b != b)
        if test in ("nan", "num"):
            self.write(target, unordered == (test == "nan"))
        else:
            self.write(target, _COMPARISONS[test[:2]](a, b) | (unordered & test.endswith("u")))

    def _selp(self, options, dtype, target, a, b, condition):
        self.write(
            target, np.where(self.read(condition, _TYPES["pred"]), self.read(a, dtype), self.read(b, dtype))
        )

    def _cvt(self, options, result, source, target, a):
        values = self.read(a, source)
        if options[0] in _ROUNDINGS:
            values = _ROUNDINGS[options[0]](values)
        if source.kind == "f" and result.kind != "f":
            values = np.nan_to_num(values.astype(np.longdouble)).clip(
                np.iinfo(result).min, np.iinfo(result).max
            )
        elif "sat" in options:
            values = np.nan_to_num(values).clip(0, 1)
        self.write(target, values.astype(result))


def _constant(operand):
    """A variable's address is 0: there is one in shared memory, and the math library's are never reached."""
    if "block_memory" in operand or operand.startswith("__"):
        return 0
    return int(operand[2:], 16) if operand[:2].lower() in ("0f", "0d") else int(operand.rstrip("U"), 0)


def _parts(operand):
    return [part.strip() for part in operand.strip("{}").split(",")]
