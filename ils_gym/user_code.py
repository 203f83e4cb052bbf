"""Classes and functions in users' own files, named as FILE.py:name."""

import importlib.util
import re
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ils_gym.checks import InputError, unknown

MODULE_PREFIX = "ils_user_code_"
_REFERENCE = re.compile(r"(.+\.py)(?::([\w-]*))?")


def is_file(reference: object) -> bool:
    return isinstance(reference, str) and bool(_REFERENCE.fullmatch(reference))


def split(reference: str) -> tuple[Path, str]:
    """The file, and the name that is wanted from it, which may be empty."""
    match = _REFERENCE.fullmatch(reference)
    if not match:
        raise InputError(f"{reference!r} does not have the form FILE.py:name.")
    return Path(match[1]).expanduser(), match[2] or ""


def load(reference: str, kind: str, accept: Callable[[Any], bool]) -> Any:
    """Runs FILE.py, and returns what it calls `name`, among the things that `accept` takes.

    A class may also go by its `name` attribute, and the name may be left out where the file
    defines only one. What is returned pickles whole with cloudpickle, so workers need no file.
    """
    path, wanted = split(reference)
    path = path.resolve()
    spec = importlib.util.spec_from_file_location(MODULE_PREFIX + path.stem, path)
    if not path.is_file() or spec is None:
        raise InputError(f"There is no {kind} file {path}.")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    try:
        # Not through the loader, whose cache misses an edit that is made within a second.
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except Exception as error:
        raise InputError(f"Could not load {path.name}: {describe(error)}") from error
    finally:
        del sys.modules[spec.name]  # the classes of an unlisted module are pickled whole

    found = {name: x for name, x in vars(module).items() if not name.startswith("__") and accept(x)}
    if wanted in found:
        return found[wanted]
    own = {name: x for name, x in found.items() if getattr(x, "__module__", None) == spec.name}
    for value in own.values():
        if wanted == getattr(value, "name", None) or (not wanted and len(own) == 1):
            return value
    raise unknown(f"{kind} in {path.name}", wanted, own)


def describe(error: BaseException, base: type | tuple[type, ...] = ()) -> str:
    """An error in words, with its `culprit` if it has one."""
    where = culprit(error, base)
    return f"{type(error).__name__}: {error}" + (f" ({where})" if where else "")


def culprit(error: BaseException, base: type | tuple[type, ...] = ()) -> str | None:
    """The last line that an error passed through in a user's file, or in their kind of `base`."""
    lines = []
    for frame, line in traceback.walk_tb(error.__traceback__):
        module = frame.f_globals.get("__name__", "")
        is_subclass = isinstance(frame.f_locals.get("self"), base) and not module.startswith("ils_")
        if module.startswith(MODULE_PREFIX) or is_subclass:
            lines.append(f"{Path(frame.f_code.co_filename).name}, line {line}")
    return lines[-1] if lines else None
