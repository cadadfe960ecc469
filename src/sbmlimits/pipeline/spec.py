"""A job's frozen instructions. Jobs never read the config, so editing it during a run is harmless."""

import json
from functools import lru_cache
from pathlib import Path
from typing import Any

from sbmlimits.atomic import replacing
from sbmlimits.sweep.folders import RUNS


def job_path(run: str, study: str, job: str, ending: str) -> Path:
    return RUNS / run / study / f"{job}.{ending}"


def write_spec(path: Path, spec: dict[str, Any]) -> None:
    with replacing(path) as temporary:
        temporary.write_text(json.dumps(spec))


@lru_cache(maxsize=1)
def read_spec(path: Path) -> dict[str, Any]:
    return json.loads(path.read_bytes())
