"""Where results go. Nothing is replaced unasked, and nothing is left half written."""

import itertools
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TypeAlias

from ils_gym import InputError

PathLike: TypeAlias = str | os.PathLike[str]
FIGURE_FILE = "figure-{}.svg"
FOLDER_FILES = ("report.html", "run.json", FIGURE_FILE.format("*"))


class InUse(InputError):
    """Another run has claimed the destination."""


@contextmanager
def claim_file(path: PathLike | None, overwrite: bool) -> Iterator[None]:
    """Keep a file for this run. Enter before the work starts, so that a refusal comes at once."""
    if path is None:
        yield
        return
    path = Path(path)
    _check_writable(path)
    if path.suffix.lower() in (".xlsx", ".xls", ".gz", ".bz2", ".xz", ".zst", ".zip", ".tar"):
        plain = f"{path.stem.removesuffix('.csv')}.csv"
        raise InputError(f"Results are plain CSV or Parquet. Name it {plain}.")
    with _locked(path.with_name(f".{path.name}.lock"), path):
        _check_absent([path], overwrite)
        yield


@contextmanager
def claim_folder(folder: PathLike | None, names: Iterable[str], overwrite: bool) -> Iterator[None]:
    """As `claim_file`, for a folder that will get these files, a report and its figures.

    A name may be a pattern, such as draws-*.nc.
    """
    if folder is None:
        yield
        return
    names = [*names, *FOLDER_FILES]
    for name in names:
        _check_writable(Path(folder, name))
    with _locked(Path(folder, ".lock"), Path(folder)):
        _check_absent(existing(folder, names), overwrite)
        yield


@contextmanager
def claim_unused_folder(preferred: Path) -> Iterator[Path]:
    """`preferred`, or the first of preferred-2, preferred-3, ... with no results and no run."""
    for number in itertools.count(1):
        folder = preferred if number == 1 else preferred.with_name(f"{preferred.name}-{number}")
        with ExitStack() as stack:
            try:
                stack.enter_context(_locked(folder / ".lock", folder))
            except InUse:
                continue
            if not any(folder.glob("[!.]*")):
                yield folder
                return


@contextmanager
def staged(folder: PathLike) -> Iterator[Path]:
    """A scratch folder. Its files move into `folder` only once all of them are written."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".writing-") as scratch:
        yield Path(scratch)
        for name in files_in(Path(scratch)):
            Path(folder, name).parent.mkdir(exist_ok=True)
            Path(scratch, name).replace(Path(folder, name))


def files_in(folder: Path) -> list[Path]:
    return sorted(path.relative_to(folder) for path in folder.rglob("*") if path.is_file())


def existing(folder: PathLike, names: Iterable[str]) -> list[Path]:
    return [path for name in names for path in Path(folder).glob(name)]


def _check_writable(path: Path) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give --out a file name.")
    parent = next(folder for folder in path.absolute().parents if folder.exists())
    if not parent.is_dir() or not os.access(parent, os.W_OK):
        raise InputError(f"Cannot write {path}: {parent} is not a writable folder.")


def _check_absent(paths: Iterable[Path], overwrite: bool) -> None:
    for path in paths:
        if path.exists() and not overwrite:
            raise InputError(f"{path} already exists. Choose another --out, or pass --overwrite.")


@contextmanager
def _locked(lock_file: Path, destination: Path) -> Iterator[None]:
    """The system drops this lock if the run is killed. One thread may take it many times."""
    import filelock  # slow to import, and `ils --help` does not need it

    lock_file = lock_file.resolve()
    new_folders = [folder for folder in lock_file.parents if not folder.exists()]
    lock = filelock.FileLock(lock_file, blocking=False, is_singleton=True)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise InUse(
            f"Another run is writing {destination}. Wait for it, or choose another --out."
        ) from None
    try:
        yield
    finally:
        if lock.lock_counter == 1:
            with suppress(OSError):  # Windows removes the file itself, on release
                lock_file.unlink()
        lock.release()
        for folder in new_folders:
            with suppress(OSError):  # it stays if the run wrote anything
                folder.rmdir()
