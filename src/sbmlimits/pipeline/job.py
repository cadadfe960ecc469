"""The program that every rule runs: python -m sbmlimits.pipeline.job SPEC LOG."""

import shutil
import signal
import sys
import traceback
from contextlib import suppress
from pathlib import Path
from typing import Any

from sbmlimits.errors import InputError
from sbmlimits.pipeline.published import Published
from sbmlimits.pipeline.spec import read_spec
from sbmlimits.startup import rare_collections
from sbmlimits.sweep.compute import FailedPointsError, compute_points
from sbmlimits.sweep.folders import OUTDATED
from sbmlimits.sweep.store import Store, write_parquet
from sbmlimits.sweep.study import Study
from sbmlimits.sweep.table import build_tables


def _compute(study: Study, spec: dict[str, Any]) -> None:
    """A second attempt takes up where the first one stopped."""
    keys = dict(zip(spec["batch"]["indices"], spec["keys"], strict=True))
    done = set() if spec["forced"] else Store(study.store_name).held(spec["keys"])
    left = {index: key for index, key in keys.items() if key not in done}
    compute_points(study, list(left), list(left.values()), spec["label"])


def _table(study: Study) -> None:
    published = Published(study)
    tables = {published.folder / f"{name}.parquet": table for name, table in build_tables(study).items()}
    for path, table in tables.items():
        write_parquet(table, path)
    published.stamp("table", tables)
    shutil.rmtree(OUTDATED / study.name, ignore_errors=True)


def _figure(study: Study) -> None:
    from sbmlimits.pipeline.figure import write_figure

    published = Published(study)
    published.stamp("figure", write_figure(study, published.folder))
    shutil.rmtree(OUTDATED / study.name, ignore_errors=True)
    print(f"{study.name}: wrote {published.folder}/", file=sys.stderr)


@rare_collections()
def main(spec_path: Path, log: Path) -> int:
    # A cluster's time limit arrives as SIGTERM; leaving by an exception saves the finished points.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    spec = read_spec(spec_path)
    study = Study.thaw(spec["study"])
    try:
        if study.store_name != spec["store"]:
            raise InputError("sbmlimits itself changed during the run; run the same command again")
        match spec["stage"]:
            case "compute":
                _compute(study, spec)
            case "table":
                _table(study)
            case "figure":
                _figure(study)
    except Exception as error:
        expected = isinstance(error, InputError | FailedPointsError | OSError)
        if not expected:
            traceback.print_exc()
        message = f"study '{study.name}': {error if expected else repr(error)}"
        print(message, file=sys.stderr)
        with suppress(OSError):  # the disk may be full
            log.write_text(message)
        return 1
    log.unlink(missing_ok=True)
    return 0


if __name__ == "__main__":
    sys.exit(main(*map(Path, sys.argv[1:])))
