"""sbmlimits run [CONFIG] [snakemake options]"""

import argparse
import os
import sys
from collections.abc import Collection
from contextlib import chdir, nullcontext, redirect_stdout
from importlib.util import find_spec
from pathlib import Path

from sbmlimits.cli.common import Summary
from sbmlimits.errors import InputError, suggestion
from sbmlimits.sweep.folders import RESULTS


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
    from snakemake.cli import get_argument_parser
    from snakemake.cli import main as snakemake

    from sbmlimits.pipeline.bundle import BUNDLE
    from sbmlimits.pipeline.published import Published
    from sbmlimits.sweep.config import DEFAULT_CONFIG, read_config

    arguments = list(options.arguments)
    named = [argument for position, argument in enumerate(arguments) if _is_config(argument, position)]
    if named:
        arguments.remove(named[0])
    config = Path(named[0]) if named else options.configfile
    if config is None and not (config := options.directory / DEFAULT_CONFIG).exists():
        raise InputError(f"there is no {config}; name a config file, or write an example with 'sbmlimits init'")
    if options.slurm and find_spec("snakemake_executor_plugin_slurm") is None:
        raise InputError("--slurm needs the package snakemake-executor-plugin-slurm, which the extra 'slurm' installs")
    asked, unknown = get_argument_parser().parse_known_args(arguments)
    for option in (argument for argument in unknown if argument.startswith("-")):
        raise InputError(f"neither sbmlimits nor Snakemake has the option {option}")
    overrides = dict(entry.partition("=")[::2] for entry in asked.config or ())
    options.directory.mkdir(parents=True, exist_ok=True)
    config = Path(os.path.relpath(config.resolve(), options.directory.resolve()))
    with chdir(options.directory), redirect_stdout(sys.stderr) if options.json else nullcontext():
        studies = {study.name: Published(study) for study in read_config(config, overrides)}
        for target in asked.targets or ():
            arguments[arguments.index(target)] = _known_target(target, studies)
        arguments += ["--snakefile", str(BUNDLE / "Snakefile"), "--configfile", str(config)]
        if not asked.workflow_profile:
            arguments += ["--workflow-profile", str(BUNDLE / "profiles" / ("slurm" if options.slurm else "default"))]
        try:
            snakemake(arguments)
        except SystemExit as ending:
            if ending.code:
                raise
        current = {name: str(options.directory / s.folder) for name, s in studies.items() if s.is_current("table")}
    text = f"{len(current)} of {len(studies)} studies are up to date in {options.directory / RESULTS}/"
    return Summary(text, {"config": str(config), "studies": current})


def _is_config(argument: str, position: int) -> bool:
    """As opposed to an option or a target."""
    path = Path(argument)
    if argument.startswith("-"):
        return False
    return path.suffix.lower() in (".yaml", ".yml") or (
        position == 0 and path.is_file() and RESULTS.name not in path.parts
    )


def _known_target(target: str, studies: Collection[str]) -> str:
    """A study's name or a path under results/, as the rules spell it."""
    path = Path(RESULTS, target) if target in studies else Path(os.path.relpath(target))
    name = path.parts[1] if path.parent.is_relative_to(RESULTS) else target
    if name not in studies and target != "all":
        raise InputError(f"the config has no study '{name}'; {suggestion(name, studies)}")
    return str(path)
