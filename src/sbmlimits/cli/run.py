"""sbmlimits run [CONFIG] [snakemake options]"""

import argparse
import sys
from contextlib import nullcontext, redirect_stdout
from pathlib import Path

from sbmlimits.cli.common import Summary
from sbmlimits.errors import InputError, located


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "sbmlimits run [CONFIG] [STUDY or FILE ...] [--slurm] [--json] [snakemake options]"
    parser.epilog = (
        "CONFIG defaults to config/config.yaml. Name studies, or files under results/, to make only those. "
        "Useful Snakemake options: -n (show what would run), -F (recompute), --cores N, --report report.html."
    )
    parser.add_argument("--slurm", action="store_true", help="submit the jobs to a Slurm cluster")
    parser.add_argument("--configfile", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--directory", "-d", type=Path, default=Path(), help="the folder to work in")


def run(options: argparse.Namespace) -> Summary:
    from importlib.util import find_spec

    from snakemake.cli import main as snakemake

    from sbmlimits.pipeline.bundle import BUNDLE
    from sbmlimits.sweep.config import DEFAULT_CONFIG, study_entries
    from sbmlimits.sweep.folders import RESULTS

    arguments, config = list(options.arguments), options.configfile
    if arguments and _is_config(arguments[0]):
        config = Path(arguments.pop(0))
    if config is None and not (config := options.directory / DEFAULT_CONFIG).exists():
        raise InputError(f"there is no {config}; name a config file, or write an example with 'sbmlimits init'")
    with located(config):
        names = list(study_entries(config))
    if options.slurm and find_spec("snakemake_executor_plugin_slurm") is None:
        raise InputError("--slurm needs the package snakemake-executor-plugin-slurm, which the extra 'slurm' installs")
    arguments += ["--snakefile", str(BUNDLE / "Snakefile"), "--configfile", str(config.resolve())]
    arguments += ["--directory", str(options.directory)]
    if "--workflow-profile" not in arguments:
        arguments += ["--workflow-profile", str(BUNDLE / "profiles" / ("slurm" if options.slurm else "default"))]
    try:
        with redirect_stdout(sys.stderr) if options.json else nullcontext():
            snakemake(arguments)
    except SystemExit as ending:
        if ending.code:
            raise
    folders = {name: options.directory / RESULTS / name for name in names}
    present = {name: str(folder) for name, folder in folders.items() if (folder / "table.parquet").exists()}
    text = f"{len(present)} of {len(names)} studies have results in {options.directory / RESULTS}/"
    return Summary(text, {"config": str(config), "studies": present})


def _is_config(argument: str) -> bool:
    """As opposed to an option or a target."""
    path = Path(argument)
    return path.suffix.lower() in (".yaml", ".yml", ".json") or (path.is_file() and "results" not in path.parts)
