"""Arguments that several commands share."""

import argparse
import os

from infermeta.support.errors import InputError


def add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", help="an ONNX model, a Paddle program or a YAML graph")


def add_op(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("op", help="such as paddle.scatter, or onnx.Squeeze@11 for an older opset")


def add_draw_options(parser: argparse.ArgumentParser, counted: str) -> None:
    parser.add_argument("--seed", type=int, default=0, help="the same seed draws the same calls (default 0)")
    parser.add_argument(
        "--count", type=int, default=50, metavar="N", help=f"{counted}; more follow from them (default 50)"
    )


def refuse_to_overwrite(output: str | None, *inputs: str | None) -> None:
    for path in inputs:
        if (
            output
            and path
            and os.path.isfile(output)
            and os.path.isfile(path)
            and os.path.samefile(output, path)
        ):
            raise InputError(f"{output} is read by this command, so it cannot be its output too")
