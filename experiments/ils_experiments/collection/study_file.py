"""A study file, in TOML. Each mistake is refused under the name of its key."""

import json
import re
import tomllib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from ils_experiments.collection.design import Arm, Design, Picture, located, read_text
from ils_experiments.collection.game import Game
from ils_experiments.collection.links import KEPT_PARAMETERS, check_completion_url
from ils_experiments.collection.questions import Question
from ils_experiments.data.reading import names
from ils_experiments.output.destinations import PathLike
from ils_gym import InputError, task_id, user_code
from ils_gym.checks import check_number, check_whole

MAX_PICTURE_BYTES = 5_000_000
MAX_SCALE_POINTS = 11
_PICTURE_TYPES = {
    rb"\x89PNG": "image/png",
    rb"\xff\xd8\xff": "image/jpeg",
    rb"GIF8": "image/gif",
    rb"RIFF[\s\S]{4}WEBP": "image/webp",
}
_STUDY_KEYS = (
    *("arm", "before", "after", "consent", "consent_file", "instructions", "instructions_file"),
    *("completion_code", "completion_url", "keep_parameters", "replace_after_minutes"),
)
_ARM_KEYS = ("task", "settings", "instructions", "instructions_file", "graphs", "pictures")
_QUESTION_KEYS = {
    "number": ("min", "max"),
    "choice": ("options",),
    "scale": ("min", "max", "labels"),
    "text": (),
}
_EXPORTED = (
    *("participant", "trial", "action", "share", "typed_amount", "response_time", "early", "arm"),
    *("condition", "finished", "completion_code", "started", "task", "task_settings", "seed"),
    *("completed", "consent_version", "instructions_version"),
)
_KINDS = {
    str: "text in quotes",
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    list: "a list in square brackets",
    dict: "a table",
}


class _Table:
    """A table of the file, which knows its place in it."""

    def __init__(self, values: dict[str, Any], file: Path, place: str = "") -> None:
        self.values, self.file, self._place = values, file, place

    def error(self, key: str, message: object) -> InputError:
        return InputError(f"{self.file}, key {self._place}{key}: {message}")

    @contextmanager
    def about(self, key: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise self.error(key, error) from None

    def allow(self, keys: Sequence[str]) -> None:
        for key in self.values:
            if key in keys:
                continue
            if key in _STUDY_KEYS:
                raise self.error(key, "It belongs at the top of the file, above the first [table].")
            raise self.error(key, f"It is unknown. Choose from: {', '.join(keys) or '(none)'}.")

    def get(self, key: str, kind: type, default: Any = None) -> Any:
        if key not in self.values:
            return default
        value = self.values[key]
        if type(value) is not kind and (kind, type(value)) != (float, int):
            raise self.error(key, f"It must be {_KINDS[kind]}, not {value!r}.")
        if kind is str and not value.strip():
            raise self.error(key, "It is empty.")
        return value

    def need(self, key: str, kind: type) -> Any:
        if key not in self.values:
            raise self.error(key, f"It is missing, and must be {_KINDS[kind]}.")
        return self.get(key, kind)

    def table(self, key: str) -> "_Table":
        return _Table(self.get(key, dict, {}), self.file, f"{self._place}{key}.")

    def words(self, key: str) -> tuple[str, ...]:
        words = self.get(key, list, [])
        if not all(isinstance(word, str) and word.strip() for word in words):
            raise self.error(key, f"Each item must be text in quotes: {words!r}.")
        return tuple(" ".join(word.split()) for word in words)

    def text(self, key: str) -> str | None:
        """A text that is written out at `key`, or kept in the file that `key`_file names."""
        text, name = self.get(key, str), self.get(f"{key}_file", str)
        if text and name:
            raise self.error(key, f"Give it or {key}_file, not both.")
        if text and re.fullmatch(r".{1,80}\.(txt|md|html?|pdf|docx?)", text):
            raise self.error(key, f"It would be shown as it is. For a file, use {key}_file.")
        with self.about(f"{key}_file"):
            return read_text(self.file.parent / name) if name else text


def read_study_file(path: PathLike) -> Design:
    try:
        top = _Table(tomllib.loads(read_text(path)), Path(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
    top.allow(_STUDY_KEYS)
    arms = _arms(top)
    kept = tuple(dict.fromkeys([*KEPT_PARAMETERS, *map(str.lower, top.words("keep_parameters"))]))
    code, url = top.get("completion_code", str), top.get("completion_url", str)
    if url:
        with top.about("completion_url"):
            check_completion_url(url, kept, shared_code=code is not None)
    minutes = top.get("replace_after_minutes", float)
    if minutes is not None and not 0 < minutes < 1e9:
        raise top.error("replace_after_minutes", f"It must be more than 0, not {minutes}.")
    taken = _columns(arms.values()) | {names.key(f"link_{name}") for name in kept}
    before, after = (_questions(top.table(when), taken) for when in ("before", "after"))
    return Design(arms, top.text("consent"), code, url, before, after, kept, minutes)


def _arms(top: _Table) -> dict[str, Arm]:
    tables, instructions = top.table("arm"), top.text("instructions")
    if not tables.values:
        raise top.error("arm", "A study needs an arm or more, such as [arm.control].")
    for name in tables.values:
        if not name or name != name.strip() or not name.isprintable():
            raise tables.error(repr(name), "An arm's name must be plain text.")
    return {name: _arm(tables.table(name), instructions) for name in tables.values}


def _arm(table: _Table, instructions: str | None) -> Arm:
    table.allow(_ARM_KEYS)
    name, settings = table.need("task", str), table.get("settings", dict, {})
    with table.about("task"):
        id = task_id(located(name, table.file.parent))
    try:
        json.dumps(settings)
    except TypeError:
        raise table.error("settings", "Put a date or a time in quotes.") from None
    arm = Arm(
        name if user_code.is_file(name) else id,  # as written, so that the folder can be moved
        settings,
        table.text("instructions") or instructions,
        table.get("graphs", bool, True),
        folder=table.file.parent,
    )
    with table.about("settings" if settings else "task"):
        rules = Game(arm, seed=0).task
    pictures = table.table("pictures")
    pictures.allow(rules.damage_kinds)
    if pictures.values and not rules.damages_shown({}, dict.fromkeys(rules.damage_kinds, True)):
        raise table.error("pictures", "With these settings, people never see which damage struck.")
    return replace(arm, pictures={kind: _picture(pictures, kind) for kind in pictures.values})


def _picture(table: _Table, key: str) -> Picture:
    file = table.file.parent / table.need(key, str)
    if not file.is_file():
        raise table.error(key, f"There is no file {file}.")
    if file.stat().st_size > MAX_PICTURE_BYTES:
        raise table.error(key, f"{file} has more than {MAX_PICTURE_BYTES:,} bytes. Scale it down.")
    content = file.read_bytes()
    for start, media_type in _PICTURE_TYPES.items():
        if re.match(start, content):
            return Picture(content, media_type)
    raise table.error(key, f"{file} is not a PNG, JPEG, GIF or WebP picture.")


def _columns(arms: Iterable[Arm]) -> set[str]:
    """The export's own columns, spelt as the reader compares them."""
    columns = set(_EXPORTED)
    for arm in arms:
        columns |= {*Game(arm, seed=0).step(0), *arm.rules.cues}
    return set(map(names.key, columns))


def _questions(tables: _Table, taken: set[str]) -> list[Question]:
    for name in tables.values:
        if not re.fullmatch(r"[^\W\d_]\w*", name):
            raise tables.error(name, "Use letters, digits and _ in its name, with a letter first.")
        if names.key(name) in taken or names.role_of(name, {}):
            raise tables.error(
                name, f"That name has another meaning in the export. Try {name}_answer."
            )
        taken.add(names.key(name))
    return [_question(name, tables.table(name)) for name in tables.values]


def _question(name: str, table: _Table) -> Question:
    kind = table.need("type", str)
    if kind not in _QUESTION_KEYS:
        raise table.error("type", f"{kind!r} is unknown. Choose from: {', '.join(_QUESTION_KEYS)}.")
    table.allow(("type", "text", "optional", *_QUESTION_KEYS[kind]))
    question = Question(name, kind, table.need("text", str), table.get("optional", bool, False))
    if kind == "choice":
        options = table.words("options")
        if len(options) < 2 or len(set(options)) < len(options):
            raise table.error("options", "List two answers or more, each of them once.")
        return replace(question, options=options)
    if kind == "scale":
        low, high, labels = table.get("min", int, 1), table.need("max", int), table.words("labels")
        with table.about("max"):
            check_whole("It", high, low + 1, low + MAX_SCALE_POINTS - 1)
        if len(labels) not in (0, 2):
            raise table.error("labels", "List two: one for each end of the scale.")
        return replace(question, options=tuple(map(str, range(low, high + 1))), labels=labels)
    low, high = table.get("min", float), table.get("max", float)
    for key, value, least in (("min", low, -1e15), ("max", high, -1e15 if low is None else low)):
        if value is not None:
            with table.about(key):
                check_number("It", value, least, 1e15)
    return replace(question, min=low, max=high)
