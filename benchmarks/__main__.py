"""Run benchmarks, and write each table between its markers in docs/benchmarks.md.

A benchmark is a module here whose `run()` returns {table name: rows}, each row a dict from heading to value.
"""

import argparse
import pkgutil
import sys
from importlib import import_module

from llvmlite.binding import get_host_cpu_name
from tabulate import tabulate

from benchmarks.harness import ROOT

PAGE = ROOT / "docs" / "benchmarks.md"
NAMES = [module.name for module in pkgutil.iter_modules([ROOT / "benchmarks"]) if module.name.startswith("bench_")]


def cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    return "" if value is None else f"{value:,}" if type(value) is int else str(value)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    short_names = [name.removeprefix("bench_") for name in NAMES]
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(short_names)} (default: all)")
    parser.add_argument("--print-only", action="store_true", help="leave the docs as they are")
    options = parser.parse_args()
    for name in options.names or short_names:
        for title, rows in import_module(f"benchmarks.bench_{name}").run().items():
            cells = [{heading: cell(value) for heading, value in row.items()} for row in rows]
            table = tabulate(cells, headers="keys", tablefmt="github", disable_numparse=True)
            table += f"\n\nOn `{get_host_cpu_name()}`, with Python {sys.version_info.major}.{sys.version_info.minor}."
            print(f"{title}\n{table}\n", flush=True)
            if not options.print_only:
                before, marker, rest = PAGE.read_text().partition(f"<!-- {title} -->\n")
                PAGE.write_text(f"{before}{marker}{table}\n{rest[rest.index('<!-- end -->') :]}")


main()
