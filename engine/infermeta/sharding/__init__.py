"""The ways to cut an op's inputs over one mesh axis, derived from the IR of its `compute`.

`tracing` lowers a call once, with a symbol for each size. The whole call and each part run that one function, at the
two sets of sizes that `sizes` keeps. `propagation` walks it, and gives each value a `layout`: how its parts make up the
whole. For that, `factors` says which axes pass through an op, `linearity` which ops pass parts that are still to be
merged, and `positions` follows indices that count along a cut axis. `search` tries the inputs' placements.
"""
