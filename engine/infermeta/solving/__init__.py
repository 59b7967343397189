"""The questions that people ask of a contract. docs/solving.md shows each; a plain check imports none of this."""
