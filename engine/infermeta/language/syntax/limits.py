"""The limits of the rule language. They lie far above real use, and keep a hostile file from hanging a check."""

MAX_LENGTH = 4000  # characters in an expression
MAX_DEPTH = 60  # nesting in an expression
MAX_INTEGER = 1 << 256
MAX_LIST = 1 << 16
MAX_CALL_DEPTH = 40  # helpers and ops that call one another
FUEL = 2_000_000  # turns of loops and calls of helpers, in one rule
MAX_ITERATIONS = 100_000  # turns of one `iterate`
