"""The `infermeta` command. Exit status: 0 clean or warnings only, 1 errors found, 2 unusable input,
3 a fault of infermeta itself.
"""

import argparse
import re
import sys
from collections.abc import Sequence
from importlib import import_module

import infermeta
from infermeta.cli.output import abandon_output, complain, prepare_streams
from infermeta.support.errors import InfermetaError, RuleError, did_you_mean

# Each is a module here with `configure(parser)` and `execute(arguments)`. Only the one that is used is imported.
COMMANDS = {
    "check": "every shape of a model, the contract that its inputs must meet, and its errors",
    "solve": "the sizes that a model accepts, those that fit a memory, and a TensorRT profile",
    "run": "run a model on the arrays in an .npz file",
    "infer": "the outputs and guards of one op",
    "shardings": "the ways to cut one op's inputs over a mesh axis, and what its outputs then are",
    "ops": "list the ops that have rules",
    "explain": "one op's contract",
    "lint": "find faults in rule files",
    "test": "try your registered kernels on drawn calls, against their rules",
    "diff": "what changed for the callers between two models, or two versions of some rules",
    "fuzz": "the calls on which a framework and the rules disagree",
    "generate": "an op's InferMeta in C++, that of a custom op, or its tests",
    "skeleton": "a rule to fill in, from an entry of Paddle's ops.yaml or an ONNX schema",
    "signature": "where a rule's signature differs from such an entry or schema",
}


def main(argv: Sequence[str] | None = None) -> int:
    prepare_streams()
    words = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(prog="infermeta", description=(infermeta.__doc__ or "").splitlines()[0])
    parser.add_argument("--version", action="version", version=f"infermeta {infermeta.__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    parsers = {name: commands.add_parser(name, help=job, description=job) for name, job in COMMANDS.items()}
    if not words:
        parser.print_help(sys.stderr)
        return 2
    if words[0] not in COMMANDS:
        if words[0].startswith("-"):
            parser.parse_args(words[:1])
        hint = did_you_mean(words[0], COMMANDS) or f"; use one of {', '.join(COMMANDS)}"
        complain(f"there is no command {words[0]}{hint}")
        return 2
    command, module = parsers[words[0]], import_module(f"infermeta.cli.{words[0]}")
    module.configure(command)
    command.add_argument(
        "--rules", action="append", default=[], metavar="PATH", help="add a rule file, or a folder of them"
    )
    command.add_argument("--format", choices=getattr(module, "FORMATS", ("text", "json")), default="text")
    arguments, unknown = command.parse_known_intermixed_args(words[1:])
    if unknown:
        flags = re.findall(r"--[a-z-]+", command.format_help())
        hint = did_you_mean(unknown[0].partition("=")[0], flags) or f"; see infermeta {words[0]} --help"
        complain(f"{words[0]} takes no argument {unknown[0]}{hint}")
        return 2
    try:
        if arguments.rules:
            infermeta.load_rules(*arguments.rules)
        status: int = module.execute(arguments)
        sys.stdout.flush()
    except InfermetaError as error:
        complain(str(error))
        return 1 if isinstance(error, RuleError) else 2
    except BrokenPipeError:
        abandon_output()
        return 141
    except MemoryError as error:
        complain(f"out of memory: {error}" if str(error) else "out of memory")
        return 2
    except OSError as error:
        abandon_output()
        complain(str(error))
        return 2
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        sys.excepthook(type(error), error, error.__traceback__)
        complain(
            f"internal error: {type(error).__name__}: {error}. This is a fault of infermeta, not of your model or "
            "rules; please report it with the lines above"
        )
        return 3
    return status
