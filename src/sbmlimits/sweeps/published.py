"""A study's folder under results/: whether each output is current, and whether a run may replace it."""

import json
import os
import shutil
import sys
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from platformdirs import user_config_path
lazy import pyarrow as pa
lazy import pyarrow.parquet as pq

from sbmlimits.atomic import TEMPORARY_PREFIX, replacing
from sbmlimits.errors import InputError
from sbmlimits.fingerprint import digest, file_digest, fingerprint
from sbmlimits.sweeps.config import study_entries
from sbmlimits.sweeps.folders import CHANGED, Folders
from sbmlimits.sweeps.study import Study, library_versions
from sbmlimits.usercode.functions import digest_if_present, recorded_imports
lazy from sbmlimits.sweeps.store import Store

FIGURE = "figure"
PNG, PDF, PREVIEW = FIGURE_FILES = ("figure.png", "figure.pdf", "table.html")
_OWNER_NOTE = ".config"  # where format version 1 names the config; later ones do in each stamp

Signatures = dict[str, list[int]]  # by name, a file's size and time


def files_of(output: str) -> tuple[str, ...]:
    """An output is the figure, or a table by its name."""
    return FIGURE_FILES if output == FIGURE else (f"{output}.parquet",)


def read_stamp(folder: Path, output: str) -> dict[str, Any]:
    """Empty if it is absent, damaged, or someone else's file."""
    try:
        stamp = json.loads((folder / f".{output}.json").read_bytes())
        return stamp | {"key": stamp["key"], "files": {Path(name).name: held for name, held in stamp["files"].items()}}
    except OSError, ValueError, LookupError, TypeError, AttributeError:
        return {}


def recorded_points(path: Path) -> tuple[str, set[str]] | None:
    """The store that a published table came from, and the keys of its points; None if it is no such table."""
    try:
        with pq.ParquetFile(path) as file:
            store = json.loads(file.schema_arrow.metadata[b"sbmlimits"])["store"]
            return store, {name.partition("-")[0] for name in file.read(["point"])["point"].unique().to_pylist()}
    except pa.ArrowException, OSError, KeyError, TypeError:
        return None


class Published:
    """Each output has a stamp: the key of its inputs, and the digest of each of its files.

    Being current is a matter of content, so neither file times nor a workflow's own records can make it stale.
    """

    def __init__(self, study: Study, folders: Folders) -> None:
        self.study, self.folders, self.folder = study, folders, folders.results / study.name
        self.outputs = [*study.tables, FIGURE]

    def key(self, output: str) -> str:
        return self._figure_key if output == FIGURE else self.study.table_key

    @cached_property
    def _figure_key(self) -> str:
        code = [fingerprint(module, figures=True) for module in (self.study.module, "sbmlimits.pipeline.report")]
        return digest(self.study.table_key, self.study.plot, code, library_versions("matplotlib"), _matplotlibrc())

    def is_current(self, output: str) -> bool:
        stamp = read_stamp(self.folder, output)
        imports = read_stamp(self.folder, "table").get("imports", {})
        return (
            stamp.get("key") == self.key(output)
            and all(map(self._is_intact, stamp["files"].items()))
            and all(digest_if_present(Path(path)) == held for path, held in imports.items())
        )

    def _imports(self) -> dict[str, str | None]:
        """The user's files that turned up at run time. Keys count them only while .sbmlimits/ holds their records."""
        records = (record for name in self.study.files for record in recorded_imports(self.folders.imports, name))
        return {str(path): digest_if_present(path) for _, path, _ in records}

    def _is_intact(self, entry: tuple[str, str]) -> bool:
        return (self.folder / entry[0]).is_file() and file_digest(self.folder / entry[0]) == entry[1]

    @cached_property
    def stale(self) -> list[str]:
        """The outputs that were not current when first asked."""
        return [output for output in self.outputs if not self.is_current(output)]

    @contextmanager
    def writing(self, output: str, config: str | None) -> Iterator[dict[str, Path]]:
        """Where to write each of an output's files. The stamp lands first, so none is ever without one."""
        with ExitStack() as stack:
            paths = {name: stack.enter_context(replacing(self.folder / name)) for name in files_of(output)}
            yield paths
            stamp = {"key": self.key(output), "files": {name: file_digest(path) for name, path in paths.items()}}
            more = {"folder": self._place, "config": config} | ({"plot": self.study.plot} if output == FIGURE else {})
            more |= {"imports": self._imports()} if output == "table" else {}
            with replacing(self.folder / f".{output}.json") as temporary:
                temporary.write_text(json.dumps(stamp | more))

    @property
    def _place(self) -> str:
        return digest(str(self.folder.resolve()))

    def _stamps(self) -> dict[str, dict[str, Any]]:
        outputs = (path.name[1:-5] for path in self.folder.glob(".*.json"))
        return {output: stamp for output in outputs if (stamp := read_stamp(self.folder, output))}

    def check_replaceable(self, configs: Collection[Path]) -> None:
        """Refuse to replace what belongs to another config, or what could not be made again here."""
        if not self.stale:
            return
        stamps = self._stamps()
        self._check_owner(stamps, configs)
        writer = {name: stamp for stamp in stamps.values() for name in stamp["files"]}
        replaced = {name for output in self.stale for name in files_of(output)}
        replaced |= {name for output in stamps if output not in self.outputs for name in stamps[output]["files"]}
        for name in sorted(replaced, key=lambda name: name != "table.parquet"):
            path = self.folder / name
            if not path.exists() or writer.get(name, {}).get("folder") == self._place:
                continue
            recorded = recorded_points(path) if path.suffix == ".parquet" else None
            if not (self._can_make_again(*recorded) if recorded else name in writer):
                raise InputError(
                    f"{path} was not written by a run here, and would be replaced. Move it, or rename the study"
                )

    def _can_make_again(self, store: str, points: set[str]) -> bool:
        dropped = points.difference(self.study.keys)
        return not dropped or Store(self.folders.store / Path(store).name).held(list(dropped)) == dropped

    def _check_owner(self, stamps: dict[str, dict[str, Any]], configs: Collection[Path]) -> None:
        owners = {stamp.get("config") for stamp in stamps.values()}
        with suppress(OSError):
            owners.add(os.fsdecode((self.folder / _OWNER_NOTE).read_bytes()))
        for owner in (Path(owner) for owner in owners if owner):
            if not owner.is_file() or any(map(owner.samefile, configs)):
                continue
            try:
                still_used = self.study.name.lower() in (str(name).lower() for name in study_entries(owner))
            except InputError:
                still_used = True  # in mid-edit, perhaps; its results are not ours to replace
            if still_used:
                raise InputError(
                    f"{self.folder} belongs to {owner}, which still has a study of that name. "
                    "Rename the study in one of the two files"
                )

    def keep_changed_files(self) -> None:
        """Copy aside the stale files that differ from what a run wrote: an edit looks like damage."""
        declared = {name for output in self.stale for name in files_of(output)}
        for name, held in (entry for stamp in self._stamps().values() for entry in stamp["files"].items()):
            if name in declared and (path := self.folder / name).is_file() and (now := file_digest(path)) != held:
                copy = self.folders.outdated / self.study.name / f"{CHANGED}{now[:8]}-{name}"
                if not copy.exists():
                    with replacing(copy) as temporary:
                        shutil.copyfile(path, temporary)
                    print(f"sbmlimits: {path} was changed after it was written; a copy is in {copy}", file=sys.stderr)

    def outdated_files(self) -> Signatures:
        """What a run wrote here, and is no longer current."""
        if not self.stale:
            return {}
        names = {_OWNER_NOTE, *(path.name for path in self.folder.glob(f"{TEMPORARY_PREFIX}*"))}
        names |= {name for output in self.stale for name in files_of(output)}
        for output, stamp in self._stamps().items():
            if output in self.stale or output not in self.outputs:
                names |= {f".{output}.json", *(entry[0] for entry in stamp["files"].items() if self._is_intact(entry))}
        return {name: signature for name in names if (signature := _signature(self.folder / name))}

    def retire(self, files: Signatures) -> None:
        """Move `outdated_files` out of results/, unless replaced since, lest a failure leave them looking current."""
        aside = self.folders.outdated / self.study.name
        for folder in (self.folder, aside):
            folder.mkdir(parents=True, exist_ok=True)
        for name, signature in files.items():
            if _signature(self.folder / name) == signature:
                with suppress(FileNotFoundError):  # another job was quicker
                    shutil.move(self.folder / name, aside / name)


def _signature(path: Path) -> list[int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return [status.st_size, status.st_mtime_ns]


def _matplotlibrc() -> list[str]:
    """The digests of the user's settings, from the places that matplotlib documents: it is slow to import."""
    named, folder = os.environ.get("MATPLOTLIBRC", ""), os.environ.get("MPLCONFIGDIR", "")
    places = [
        Path(),
        Path(named),
        Path(folder),
        user_config_path("matplotlib"),
        Path(os.environ.get("HOME", ""), ".matplotlib"),
    ]
    paths = [Path(named), *(place / "matplotlibrc" for place in places)]
    return [file_digest(path) for path in paths if path.is_file()]
