"""The `sbmlimits` command: pick a command, run it, print its summary."""

import argparse
import json
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from io import TextIOWrapper
from typing import NoReturn

from sbmlimits.errors import InputError
from sbmlimits.startup import rare_collections
from sbmlimits.version import __version__

COMMANDS = {
    "predict": "predict the error of belief propagation for a model",
    "plan": "find how many labels a target error needs, on your network or on a model",
    "sample": "draw a graph, noisy labels and the truth from a model",
    "infer": "label every node of your network from a few noisy labels",
    "fit": "find the blocks of your network by minimum description length",
    "init": "write an example config to edit",
    "run": "run a config's studies with Snakemake",
    "clean": "free stored points that are behind no published table",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message} (see {self.prog} --help)\n")


def _parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser = _Parser(prog="sbmlimits", description="How well can the communities of a network be recovered?")
    parser.add_argument("--version", action="version", version=f"sbmlimits {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, purpose in COMMANDS.items():
        command = commands.add_parser(name, help=purpose, description=f"{purpose.capitalize()}.", allow_abbrev=False)
        if name in arguments[:1]:
            module = import_module(f"sbmlimits.cli.{name}")
            module.add_arguments(command)
            command.add_argument("--json", action="store_true", help="print the summary as one JSON object")
            command.set_defaults(run=module.run)
    if "run" in arguments[:1]:  # what it does not know goes to Snakemake, in the order given
        options, unknown = parser.parse_known_args(arguments)
        options.arguments = unknown
        return options
    return parser.parse_args(arguments or ["--help"])


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit status."""
    if isinstance(sys.stdout, TextIOWrapper):  # the terminal may lack a letter of some node's name
        sys.stdout.reconfigure(errors="backslashreplace")
    options = _parse(sys.argv[1:] if arguments is None else arguments)
    try:
        with rare_collections():
            summary = options.run(options)
    except (InputError, OSError, MemoryError) as error:
        named = isinstance(error, OSError) and error.filename
        cause = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and named else str(error)
        print(f"sbmlimits {options.command}: error: {cause or 'out of memory'}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    with suppress(BrokenPipeError):  # as under `| head`
        text = json.dumps(summary.values, default=lambda value: value.tolist()) if options.json else summary.text
        print(text, end="\n" * bool(text))
    return 0
