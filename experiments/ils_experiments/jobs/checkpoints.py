"""The finished parts of a long job, kept so that the same command can resume it."""

import hashlib
import io
import logging
import os
import pickle
import shutil
import sys
import uuid
from contextlib import suppress
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

import cloudpickle

logger = logging.getLogger(__name__)

_OWN_PACKAGES = ("ils_gym", "ils_agents", "ils_experiments")
_BOOKKEEPING = ("__dict__", "__weakref__", "_abc_impl", "__dataclass_fields__", "__slotnames__")


class Checkpoints:
    """Each part is filed under a hash of all that went into it, so no stale part is ever used."""

    def __init__(self, results_folder: str | os.PathLike[str]) -> None:
        self.folder = Path(results_folder, ".unfinished")
        self._version = version("ils-gym")
        self._resumed = False

    def key(self, *inputs: Any) -> str:
        stream = io.BytesIO()
        try:
            _ByContent(stream).dump((self._version, inputs))
        except (TypeError, ValueError, pickle.PicklingError):
            return uuid.uuid4().hex  # what cannot be described cannot be known to be unchanged
        return hashlib.sha256(stream.getbuffer()).hexdigest()

    def finished(self, keys: list[str]) -> dict[int, Any]:
        """The results that are there already, by their place in `keys`."""
        found = {}
        for index, key in enumerate(keys):
            # A machine that crashes can leave a file cut short.
            with suppress(FileNotFoundError, EOFError, pickle.UnpicklingError):
                found[index] = cloudpickle.loads((self.folder / key).read_bytes())
        if found and not self._resumed:
            self._resumed = True
            logger.info("Resuming from the parts already finished in %s", self.folder)
        return found

    def save(self, key: str, result: Any) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        scratch = self.folder / f"{key}.writing"
        scratch.write_bytes(cloudpickle.dumps(result))
        scratch.replace(self.folder / key)

    def clear(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)


class _ByContent(cloudpickle.Pickler):  # type: ignore[misc]
    """Describes users' classes and functions by their code and by every value that they use.

    Users edit those between runs, and arrays in them may come from other files. The project's own
    code and its libraries' count by name.
    """

    def __init__(self, stream: io.BytesIO) -> None:
        super().__init__(stream)
        self.fast = True  # so that equal inputs give equal bytes, whichever objects they share
        self._described: set[int] = set()

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CodeType):
            return tuple, ((value.co_code, value.co_consts, value.co_names),)
        if isinstance(value, cached_property):
            return tuple, ((value.func,),)
        if not (isinstance(value, type | FunctionType) and _is_users(value)):
            return super().reducer_override(value)
        if id(value) in self._described:  # a method may name its own class
            return str, (value.__qualname__,)
        self._described.add(id(value))
        return tuple, (_ingredients(value),)

    def persistent_id(self, value: Any) -> Any:
        # A set's order changes from one run to the next.
        return sorted(map(repr, value)) if isinstance(value, set | frozenset) else None


def _is_users(value: type | FunctionType) -> bool:
    package = str(value.__module__).partition(".")[0]
    if package in (*_OWN_PACKAGES, *sys.stdlib_module_names):
        return False
    file = getattr(sys.modules.get(package), "__file__", None) or ""
    return not {"site-packages", "dist-packages"} & set(Path(file).parts)


def _ingredients(value: type | FunctionType) -> list[Any]:
    if isinstance(value, type):
        members = {name: x for name, x in vars(value).items() if name not in _BOOKKEEPING}
        return [value.__qualname__, value.__bases__, members]
    code = value.__code__
    used = {name: value.__globals__[name] for name in _names(code) if name in value.__globals__}
    enclosed = [cell.cell_contents for cell in value.__closure__ or ()]
    return [code, value.__defaults__, value.__kwdefaults__, used, enclosed]


def _names(code: CodeType) -> list[str]:
    inner = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return [*code.co_names, *(name for part in inner for name in _names(part))]
