"""Where a working folder keeps things."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

lazy from filelock import FileLock, Timeout

from sbmlimits.errors import InputError

UNFINISHED = "unfinished.json"  # beside a study's outdated results, until its table is published
CHANGED = "changed-"  # there too: a copy of a published file that someone has edited


@dataclass(frozen=True)
class Folders:
    """`results` is for people, and `state` for sbmlimits."""

    results: Path = Path("results")
    state: Path = Path(".sbmlimits")

    @classmethod
    def under(cls, root: Path) -> Folders:
        return cls(root / cls.results, root / cls.state)

    @property
    def store(self) -> Path:
        return self.state / "store"

    @property
    def runs(self) -> Path:
        return self.state / "runs"

    @property
    def outdated(self) -> Path:
        return self.state / "outdated"

    @property
    def imports(self) -> Path:
        return self.state / "imports"

    def lock(self) -> Any:
        """One writer at a time. The system releases the lock however its holder ends, if the file system has flock."""
        path = self.state / "lock"
        try:
            return FileLock(path, thread_local=False).acquire(blocking=False)
        except Timeout:
            raise InputError(
                "another run is using this folder; wait for it to finish, or use another folder. "
                f"If none is, this file system kept the lock of a run that was killed: delete {path}"
            ) from None
