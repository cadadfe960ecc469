"""A study's folder under results/: what is in it, whether that is current, and which config it belongs to."""

import json
import os
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from sbmlimits.atomic import TEMPORARY_PREFIX, replacing
from sbmlimits.errors import InputError
from sbmlimits.fingerprint import fingerprint
from sbmlimits.sweep.config import study_entries
from sbmlimits.sweep.folders import OUTDATED, RESULTS
from sbmlimits.sweep.study import Study, digest, file_digest, library_versions

Stage = Literal["table", "figure"]


class Published:
    """Each stage leaves a stamp: the key of its inputs and the digest of each file that it wrote.

    Being current is a matter of content, so neither file times nor Snakemake's own records can make it stale.
    """

    def __init__(self, study: Study) -> None:
        self.study, self.folder = study, RESULTS / study.name

    def _stamp(self, stage: Stage) -> Path:
        return self.folder / f".{stage}.json"

    def _names(self, stage: Stage) -> list[str]:
        tables = [f"{name}.parquet" for name in self.study.analysis.tables]
        return tables if stage == "table" else ["figure.png", "figure.pdf", "table.html"]

    def _read_stamp(self, stage: Stage) -> dict:
        try:
            stamp = json.loads(self._stamp(stage).read_bytes())
            return {"key": stamp["key"], "files": dict(stamp["files"])}
        except (OSError, ValueError, LookupError, TypeError):
            return {"key": None, "files": {}}

    def key(self, stage: Stage) -> str:
        if stage == "table":
            return self.study.table_key
        code = [fingerprint(f"sbmlimits.plots.{self.study.analysis_name}"), fingerprint("sbmlimits.pipeline.figure")]
        return digest(self._read_stamp("table"), self.study.plot, code, library_versions("matplotlib"))

    def is_current(self, stage: Stage) -> bool:
        stamp = self._read_stamp(stage)
        files = {self.folder / name: expected for name, expected in stamp["files"].items()}
        whole = (path.is_file() and file_digest(path) == expected for path, expected in files.items())
        return stamp["key"] == self.key(stage) and all(whole)

    def stamp(self, stage: Stage, files: Iterable[Path]) -> None:
        with replacing(self._stamp(stage)) as temporary:
            written = {path.name: file_digest(path) for path in files}
            temporary.write_text(json.dumps({"key": self.key(stage), "files": written}))

    def retire(self, stage: Stage) -> None:
        """Move a stage's files out of results/, so that a failure cannot leave them looking current."""
        for name in {*self._read_stamp(stage)["files"], *self._names(stage)}:
            if (path := self.folder / Path(name).name).is_file():
                (OUTDATED / self.study.name).mkdir(parents=True, exist_ok=True)
                shutil.move(path, OUTDATED / self.study.name / path.name)
        for path in (self._stamp(stage), *self.folder.glob(f"{TEMPORARY_PREFIX}*")):
            path.unlink(missing_ok=True)

    def owner(self) -> Path | None:
        """The config file that last ran this study here."""
        note = self.folder / ".config"
        return Path(os.fsdecode(note.read_bytes())) if note.is_file() else None

    def check_owner(self, config: Path) -> None:
        """Refuse a folder with someone's own files, or a name that another config file that ran here still uses."""
        owner = self.owner()
        if owner is None:
            self._refuse_foreign_files()
            return
        if not owner.is_file() or owner.samefile(config):
            return
        try:
            still_used = self.study.name.lower() in (str(name).lower() for name in study_entries(owner))
        except InputError:
            still_used = True  # in mid-edit, perhaps; its results are not ours to replace
        if still_used:
            raise InputError(
                f"study '{self.study.name}': {self.folder} belongs to {owner}, which still has a study of that name. "
                "Rename the study in one of the two files"
            )

    def _refuse_foreign_files(self) -> None:
        for name in (*self._names("table"), *self._names("figure")):
            if (self.folder / name).exists():
                raise InputError(
                    f"study '{self.study.name}': {self.folder / name} was not written by a run here, and would be "
                    "replaced. Move it, or rename the study"
                )

    def claim(self, config: Path) -> None:
        if self.owner() != config:
            with replacing(self.folder / ".config") as temporary:
                temporary.write_bytes(os.fsencode(config))
