"""The rule language: schema, parser, types, compiler and registry."""
