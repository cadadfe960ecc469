"""sbmlimits clean [DIR]"""

import argparse
from contextlib import chdir
from dataclasses import asdict
from pathlib import Path

from sbmlimits.cli.common import Summary
lazy from sbmlimits.sweeps.clean import clean
lazy from sbmlimits.sweeps.folders import Folders


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", type=Path, default=Path(), metavar="DIR", help="where the workflow ran")


def run(options: argparse.Namespace) -> Summary:
    with chdir(options.folder):
        cleaned = clean(Folders())
    text = f"Freed {cleaned.bytes_freed / 1e6:.2f} MB, and kept {cleaned.points_kept:,} points."
    for name in cleaned.unfinished:
        text += f"\nStudy '{name}' is unfinished, so its points were kept; to free them, delete results/{name}."
    return Summary(text, asdict(cleaned))
