"""The size program: what a call does to turn its input sizes into checks, sizes, offsets and launches.

It is data for one native interpreter, so a model compiles nothing for it.
"""
