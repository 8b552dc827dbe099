"""Writes results so that a failure leaves no half-written file and nothing is overwritten."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from trifactor.core.errors import InputError


def check_new_file(path: str | os.PathLike, overwrite: bool = False) -> Path:
    """Refuse, before any work, a file that exists or could not be written."""
    path = Path(path)
    if path.is_dir():
        raise InputError(f"{path} is a folder; expected the name of a file.")
    if path.exists() and not overwrite:
        raise InputError(f"{path} already exists. Choose another name, or remove it.")
    _check_writable(path.parent)
    return path


def check_new_folder(path: str | os.PathLike) -> Path:
    """Refuse, before any work, a folder that holds something or could not be written."""
    path = Path(path)
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise InputError(f"{path} already exists and is not an empty folder. Choose another name.")
    _check_writable(path)
    return path


def _check_writable(folder: Path) -> None:
    existing = next(each for each in (folder.absolute(), *folder.absolute().parents) if each.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise InputError(f"Cannot write in {folder}: {existing} is not a writable folder.")


@contextmanager
def writing(path: str | os.PathLike, overwrite: bool = False) -> Iterator[Path]:
    """Give a temporary name to write to, and rename it to `path` once the block has succeeded."""
    path = check_new_file(path, overwrite)
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{uuid.uuid4().hex[:12]}.partial{path.suffix}")
    try:
        yield temporary
        check_new_file(path, overwrite)
        temporary.replace(path)
    except (OSError, RuntimeError) as error:  # HDF5 reports a full disk as either
        cause = "the disk is full" if shutil.disk_usage(path.parent).free < 1_000_000 else str(error)
        raise OSError(f"Could not write {path}: {cause}. Earlier results are untouched.") from error
    finally:
        temporary.unlink(missing_ok=True)
