"""sbmlimits run [CONFIG] [snakemake options]"""

import argparse
import os
import runpy
import sys
from collections.abc import Collection
from contextlib import chdir, nullcontext, redirect_stdout
from itertools import takewhile
from pathlib import Path

from sbmlimits.cli.common import Summary
from sbmlimits.errors import InputError, located, suggestion
from sbmlimits.sweeps.folders import Folders
lazy from sbmlimits.pipeline import slurm
lazy from sbmlimits.pipeline.bundle import BUNDLE, snakefile
lazy from sbmlimits.pipeline.planning import FILE_KEY
lazy from sbmlimits.sweeps.config import DEFAULT_CONFIG, parse_config, top_level
lazy from sbmlimits.sweeps.published import Published
lazy from sbmlimits.sweeps.yaml_file import read_yaml, section


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "sbmlimits run [CONFIG] [STUDY or FILE ...] [--slurm] [--json] [snakemake options]"
    parser.epilog = (
        "CONFIG defaults to config/config.yaml. Name studies, or files under results/, to make only those. "
        "Useful Snakemake options: -n (show what would run), -F (recompute), --cores N, --report report.html."
    )
    parser.add_argument("--slurm", action="store_true", help="submit the jobs to a Slurm cluster")
    parser.add_argument("--directory", "-d", type=Path, default=Path(), help="the folder to work in")
    # Snakemake's options that are added to on the way.
    parser.add_argument("--configfile", "--configfiles", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--config", "-C", nargs="*", default=[], help=argparse.SUPPRESS)
    parser.add_argument("--default-resources", nargs="*", default=[], help=argparse.SUPPRESS)
    for names in (("--jobs", "-j"), ("--executor", "-e"), ("--workflow-profile",), ("--snakefile", "-s")):
        parser.add_argument(*names, help=argparse.SUPPRESS)


def run(options: argparse.Namespace) -> Summary:
    arguments = list(options.arguments)
    named = [argument for position, argument in enumerate(arguments) if _is_config(argument, position)]
    if len(named) + bool(options.configfile) > 1:
        raise InputError("give one config file at a time; they are not merged")
    if named:
        arguments.remove(named[0])
    config = Path(named[0]) if named else options.configfile
    if config is None and options.snakefile:  # it names its own config, and its own rules decide what is made
        arguments += [*_where_to_run(options), "--directory", str(options.directory)]
        _snakemake(arguments + (["--config", *options.config] if options.config else []))
        return Summary("", {})
    if config is None and not (config := options.directory / DEFAULT_CONFIG).exists():
        raise InputError(f"there is no {config}; name a config file, or write an example with 'sbmlimits init'")
    arguments += _where_to_run(options)
    overrides = dict(entry.partition("=")[::2] for entry in options.config)
    overrides = {key: value for key, value in overrides.items() if key.lower() == "seed" or not options.snakefile}
    options.directory.mkdir(parents=True, exist_ok=True)
    config = Path(os.path.relpath(config.resolve(), options.directory.resolve()))
    with chdir(options.directory), redirect_stdout(sys.stderr) if options.json else nullcontext():
        with located(config):
            top = top_level(read_yaml(config), shared=True) | section(overrides, ["seed"], "--config")
            studies = {study.name: Published(study, Folders()) for study in parse_config(top, config.parent, Folders())}
        for position, target in enumerate(takewhile(lambda argument: not argument.startswith("-"), arguments)):
            arguments[position] = target if options.snakefile else _known_target(target, studies)
        _snakemake([*arguments, "--config", *options.config, f"{FILE_KEY}=./{config.as_posix()}"])
        tables = {name: str(options.directory / s.folder) for name, s in studies.items() if s.is_current("table")}
        whole = sum(all(map(published.is_current, published.outputs)) for published in studies.values())
    text = f"{whole} of {len(studies)} studies are up to date in {options.directory / Folders.results}/"
    if len(tables) > whole:
        text += f"; {len(tables) - whole} more have their table, but not yet their figure"
    # Standard output belongs to Snakemake's own answers, such as --dag.
    print(text, file=sys.stderr)
    return Summary("", {"config": str(config), "studies": tables})


def _where_to_run(options: argparse.Namespace) -> list[str]:
    """The Snakefile, the profile, and how many jobs a cluster takes."""
    on_slurm, resources = options.slurm or options.executor == "slurm", list(options.default_resources)
    if on_slurm:
        slurm.check_options(options.arguments)
        chosen = options.workflow_profile or any(
            "slurm_account" in argument for argument in (*resources, *options.arguments)
        )
        if not chosen and (account := slurm.default_account()):
            resources.append(f"slurm_account={account!r}")
    on_cluster = on_slurm or options.executor not in (None, "local", "dryrun", "touch")
    profile = options.workflow_profile or BUNDLE / "profiles" / ("slurm" if on_slurm else "default")
    given = {
        "--snakefile": [os.path.abspath(options.snakefile or snakefile())],  # noqa: PTH100
        "--workflow-profile": [str(profile)],
        "--executor": [options.executor] if options.executor else [],
        "--jobs": [options.jobs] if options.jobs else [],
        "--set-scatter": [f"cluster_jobs={options.jobs}"] if on_cluster and str(options.jobs).isdecimal() else [],
        "--default-resources": resources,
    }
    return [word for option, values in given.items() if values for word in (option, *values)]


def _snakemake(arguments: list[str]) -> None:
    """`python -m snakemake`, without a second interpreter."""
    before, sys.argv = sys.argv, ["snakemake", *arguments]
    try:
        runpy.run_module("snakemake", run_name="__main__")
    except SystemExit as ending:
        if ending.code:
            raise
    finally:
        sys.argv = before


def _is_config(argument: str, position: int) -> bool:
    """As opposed to an option or a target."""
    path = Path(argument)
    if argument.startswith("-"):
        return False
    return path.suffix.lower() in (".yaml", ".yml") or (
        position == 0 and path.is_file() and Folders.results.name not in path.parts
    )


def _known_target(target: str, studies: Collection[str]) -> str:
    """A study's name or a path under results/, as the rules spell it."""
    path = Folders.results / target if target in studies else Path(os.path.relpath(target))
    name = path.parts[1] if path.parent.is_relative_to(Folders.results) else target
    if name not in studies and target != "all":
        raise InputError(f"the config has no study '{name}'; {suggestion(name, studies)}")
    return path.as_posix()
