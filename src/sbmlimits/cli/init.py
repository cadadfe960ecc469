"""sbmlimits init [DIR]"""

import argparse
import shlex
from pathlib import Path

from sbmlimits.atomic import replacing
from sbmlimits.cli.common import Summary
from sbmlimits.errors import InputError
from sbmlimits.pipeline.bundle import BUNDLE
lazy from sbmlimits.sweeps.config import DEFAULT_CONFIG


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", type=Path, default=Path(), metavar="DIR", help="default: this folder")


def run(options: argparse.Namespace) -> Summary:
    path = options.folder / DEFAULT_CONFIG
    if path.exists():
        raise InputError(f"{path} exists already, and was left as it is")
    with replacing(path) as temporary:
        temporary.write_bytes((BUNDLE / "config" / "example.yaml").read_bytes())
    change_folder = "" if options.folder == Path() else f"cd {shlex.quote(str(options.folder))} && "
    return Summary(f"Wrote {path}. Edit it, then: {change_folder}sbmlimits run", {"config": str(path)})
