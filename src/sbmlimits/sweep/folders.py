"""Where things are kept, relative to the folder in which the workflow runs."""

from pathlib import Path

RESULTS = Path("results")
STATE = Path(".sbmlimits")
STORE = STATE / "store"
RUNS = STATE / "runs"
OUTDATED = STATE / "outdated"
LOCK = STATE / "lock"
UNFINISHED = "unfinished.json"  # beside a study's outdated results, until its table is published
