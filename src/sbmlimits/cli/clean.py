"""sbmlimits clean [DIR]"""

import argparse
from contextlib import chdir
from dataclasses import asdict
from pathlib import Path

from sbmlimits.cli.common import Summary


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", type=Path, default=Path(), metavar="DIR", help="where the workflow ran")


def run(options: argparse.Namespace) -> Summary:
    from sbmlimits.pipeline.clean import clean

    with chdir(options.folder):
        cleaned = clean()
    text = f"Freed {cleaned.bytes_freed / 1e6:.2f} MB. Kept the {cleaned.points_kept:,} points behind published tables."
    return Summary(text, asdict(cleaned))
