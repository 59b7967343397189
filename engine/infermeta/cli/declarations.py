"""Where `skeleton` and `signature` find an op's declaration."""

from typing import Protocol

from infermeta.generate.declaration import Declaration

SOURCE_HELP = "a file like Paddle's ops.yaml, or `onnx` for the schemas of the installed onnx"


class Declarations(Protocol):
    def names(self) -> list[str]: ...
    def declaration(self, op: str) -> Declaration: ...


def declarations(source: str) -> Declarations:
    if source == "onnx":
        from infermeta.generate.onnx_schemas import OnnxSchemas

        return OnnxSchemas()
    from infermeta.generate.ops_yaml import OpsFile

    return OpsFile(source)
