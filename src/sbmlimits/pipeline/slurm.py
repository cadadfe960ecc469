"""Making up for two habits of Snakemake's Slurm plugin."""

import getpass
import os
import subprocess
from collections.abc import Sequence
from importlib.util import find_spec

from sbmlimits.errors import InputError


def check_options(arguments: Sequence[str]) -> None:
    if find_spec("snakemake_executor_plugin_slurm") is None:
        raise InputError("--slurm needs the package snakemake-executor-plugin-slurm, which the extra 'slurm' installs")
    if any(argument.startswith("--slurm-array-jobs") for argument in arguments):
        raise InputError("a job array gives every job the first one's memory and time; leave out --slurm-array-jobs")


def default_account() -> str | None:
    """The account that sbatch would charge. Given none, the plugin takes one from the user's past jobs."""
    if account := os.environ.get("SBATCH_ACCOUNT"):
        return account
    query = ["sacctmgr", "--noheader", "--parsable2", "show", "user", getpass.getuser(), "format=DefaultAccount"]
    try:
        found = subprocess.run(query, capture_output=True, text=True, timeout=30, check=True).stdout.split()
    except OSError, subprocess.SubprocessError:  # a cluster without accounting
        return None
    return found[0] if found else None
