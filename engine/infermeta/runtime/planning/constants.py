"""Computes, once, what depends on constants alone."""

from collections.abc import Callable, Hashable, Iterable
from weakref import WeakValueDictionary, finalize

from infermeta.runtime.backend import Array
from infermeta.runtime.planning.planner import without_dead_steps
from infermeta.runtime.program import Program, Step

# These cost nothing at run time, and folding one would make a copy.
_FREE = ("fill", "reshape", "view")

_derived: WeakValueDictionary[Hashable, Array] = WeakValueDictionary()


def recall(recipe: Hashable) -> Array | None:
    """An array that was remembered, for as long as some program uses it."""
    return _derived.get(recipe)


def remember(recipe: Hashable, array: Array, sources: Iterable[Array]) -> None:
    """`recipe` may name the `sources` by id: they are kept alive with `array`, so no id is used again."""
    _derived[recipe] = array
    finalize(array, list.clear, list(sources))


def fold_constants(program: Program, run: Callable[[Program], list[Array]]) -> Program:
    """The program with such values as constants. `run` gives the outputs of a program that has no input."""
    if not program.constants:
        return program
    # A recipe is the flat list of the steps that lead to a value. A tree would grow exponentially.
    fixed: dict[int, frozenset[int]] = {value: frozenset([value]) for value in program.constants}
    by_output = {step.output: step for step in program.steps}
    wanted = list(program.outputs)
    for step in program.steps:
        if all(value in fixed for value in step.inputs):
            fixed[step.output] = frozenset([step.output]).union(*(fixed[value] for value in step.inputs))
        else:
            wanted += step.inputs
    recipes: dict[int, Hashable] = {}
    while wanted:
        value = wanted.pop()
        if value not in fixed or value not in by_output or value in recipes:
            continue
        if by_output[value].kind in _FREE:
            wanted += by_output[value].inputs
        elif any(source in program.constants for source in fixed[value]):
            recipes[value] = _recipe(program, by_output, fixed[value])
    if not recipes:
        return program
    arrays = {value: recall(recipe) for value, recipe in recipes.items()}
    if missing := tuple(value for value, array in arrays.items() if array is None):
        part = without_dead_steps(Program(program.slots, (), program.constants, program.steps, missing))
        for value, array in zip(missing, run(part), strict=True):
            arrays[value] = array
            remember(
                recipes[value], array, (program.constants[v] for v in fixed[value] if v in program.constants)
            )
    steps = tuple(step for step in program.steps if step.output not in arrays)
    return without_dead_steps(
        Program(program.slots, program.inputs, {**program.constants, **arrays}, steps, program.outputs)
    )


def _recipe(program: Program, by_output: dict[int, Step], values: frozenset[int]) -> Hashable:
    numbers = {value: number for number, value in enumerate(sorted(values))}
    return tuple(
        (step.kind, repr(step.attrs), program.slots[value], *(numbers[each] for each in step.inputs))
        if (step := by_output.get(value))
        else id(program.constants[value])
        for value in numbers
    )
