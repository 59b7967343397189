"""Tells what data fixes from what the inputs' shapes fix, in some way that the check has not followed."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from infermeta.graph.model import Graph, Node, all_nodes, port_names
from infermeta.graph.sub_graphs import values_read
from infermeta.language.evaluate.rule import Registry
from infermeta.language.evaluate.state import DataSize
from infermeta.meta import AnyMeta, Meta, static_numel
from infermeta.support.dtypes import FLOATS
from infermeta.symbolic.dims import symbols_of
from infermeta.symbolic.reals import symbols_in
from infermeta.symbolic.unknown import UNKNOWN, Unknown


class Sources(NamedTuple):
    """The values that a named size may come from: by their elements, or by their shapes."""

    elements: Sequence[str]
    shapes: Sequence[str]
    # Those whose elements count if they are conditions or single integers.
    deciding: Sequence[str] = ()


class Provenance:
    """A size that has no sources is one of an input, such as the length of a sequence."""

    def __init__(
        self,
        graph: Graph,
        values: Mapping[str, AnyMeta],
        sizes: Sequence[DataSize],
        sources: Mapping[str, Sources],
    ) -> None:
        self._graph, self._values = graph, values
        self._verdicts: dict[str, bool] = {}
        # A backward graph mentions sizes that its forward graph has named.
        self.from_data = {name for names in graph.named_sizes.values() for name in names.values()}
        for size in sizes:
            if self._is_from_data(size, sources.get(size.name)):
                self.from_data.add(size.name)

    def _is_from_data(self, size: DataSize, sources: Sources | None) -> bool:
        if size.formula is not None:
            return not self.from_data.isdisjoint(size.formula.symbols)
        if sources is None:
            return True
        read = [*sources.elements, *filter(self._may_decide, sources.deciding)]
        return any(map(self.carries_data, read)) or any(map(self._has_shape_from_data, sources.shapes))

    def _may_decide(self, name: str) -> bool:
        meta = self._values.get(name)
        return isinstance(meta, Meta) and meta.dtype not in FLOATS and static_numel(meta) == 1

    def _has_shape_from_data(self, name: str) -> bool:
        meta = self._values.get(name)
        if not isinstance(meta, Meta):
            return self.carries_data(name)
        return any(not self.from_data.isdisjoint(symbols_of(dim)) for dim in meta.shape or ())

    @cached_property
    def _makers(self) -> dict[str, Node]:
        """A sub-graph's inputs are made by the node that holds it."""
        makers = {}
        for node in all_nodes(self._graph):
            for name in port_names(node.outputs):
                makers[name] = node
            for body in node.attrs.values():
                if type(body) is Graph:
                    makers.update(dict.fromkeys(body.inputs, node))
        return makers

    def carries_data(self, start: str) -> bool:
        """Whether the value's elements hang on those of an input, or on chance."""
        pending, seen = [start], {start}
        while pending:
            found = self._step(pending.pop())
            if found is True:
                self._verdicts[start] = True
                return True
            fresh = [name for name in found or () if name not in seen]
            seen.update(fresh)
            pending += fresh
        self._verdicts.update(dict.fromkeys(seen, False))
        return False

    def picked_from(self, registry: Registry, names: Sequence[str]) -> list[Meta] | None:
        """Tensors of known range that hold all the elements of these values. None if there are none."""
        pending, tables = list(names), []
        for name in pending:
            meta, node = self._values.get(name), self._makers.get(name)
            # A cast to any other dtype may change an index.
            if not isinstance(meta, Meta) or meta.dtype not in ("int32", "int64"):
                return None
            if meta.extremes or (meta.value and UNKNOWN not in meta.value):
                tables.append(meta)
                continue
            rule = None if node is None else registry.find(node.op, node.version)
            if node is None or rule is None or node.outputs[:1] != (name,):
                return None
            if not (sources := rule.outputs[0].spec.picks_from):
                return None
            given = dict(zip(rule.signature.operands, node.inputs, strict=False))
            # A list takes all the ports that are left.
            given[rule.signature.operands[-1]] = tuple(
                port_names(node.inputs[len(rule.signature.operands) - 1 :])
            )
            pending += [one for one in port_names(tuple(map(given.get, sources))) if one not in pending]
        return tables

    def _step(self, name: str) -> bool | Iterable[str]:
        """The answer, or the values that it hangs on."""
        if name in self._verdicts:
            return self._verdicts[name]
        meta = self._values.get(name)
        if isinstance(meta, Meta) and meta.value is not None:
            known = [element for element in meta.value if not isinstance(element, Unknown)]
            if len(known) == len(meta.value):
                return any(not self.from_data.isdisjoint(symbols_in(element)) for element in known)
        if name in self._graph.inputs:
            return True
        if name not in self._makers:
            return False
        operands = values_read(self._makers[name])
        # What is made of a tensor of unknown rank may be just its shape.
        if isinstance(meta, Meta) and meta.dtype == "int64" and len(meta.shape or ()) <= 1:
            return [one for one in operands if getattr(self._values.get(one), "shape", ()) is not None]
        return operands or True
