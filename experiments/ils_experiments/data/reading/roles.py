"""Which column holds what."""

from collections import defaultdict
from collections.abc import Collection, Mapping

import numpy as np

from ils_experiments.data.reading import names
from ils_experiments.data.reading.sheets import Sheet
from ils_experiments.data.reading.text import spell
from ils_gym import InputError

# Nothing that is fitted rests on these, so two rival columns are no reason to stop.
_OPTIONAL = ("response_time", "block")


def chosen_columns(columns: Mapping[str, str] | None) -> dict[str, str]:
    """The user's columns, by the reader's names for their roles."""
    return {
        {"round": "trial", "day": "trial"}.get(role.lower(), role.lower()): spell(name)
        for role, name in (columns or {}).items()
    }


def id_codes(sheet: Sheet, roles: Mapping[str, str]) -> np.ndarray:
    """A number for each row's participant."""
    column = roles.get("participant")
    return sheet.text(column).codes if column else np.zeros(len(sheet), int)


def find_column(sheet: Sheet, name: str) -> str | None:
    alike = (column for column in sheet.columns if names.key(column) == names.key(name))
    return name if name in sheet.columns else next(alike, None)


def is_jspsych(sheet: Sheet) -> bool:
    """jsPsych writes a row for every screen, and its `trial_index` counts them all."""
    return {"trial_type", "trial_index"} <= sheet.columns.keys()


def missing(sheet: Sheet, what: str, *roles: str) -> InputError:
    found = ", ".join(repr(column[:40]) for column in list(sheet.columns)[:40])
    options = " ".join(f"--column {role}=NAME" for role in roles)
    return InputError(
        f"{sheet.name} has no {what}. Its columns are {found}. Say which to use with {options}."
    )


def _settle(sheet: Sheet, role: str, rivals: list[str]) -> str | None:
    """Of equally well named columns, the one that is in use."""
    counts = {
        c: np.sum(sheet.typed(c) if role == "participant" else sheet.filled(c)) for c in rivals
    }
    used = [column for column in rivals if counts[column] > max(counts.values()) / 2]
    for other in used[1:]:
        first, second = (sheet.text(column).map(str, object) for column in (used[0], other))
        if (first != second).any():
            if role in _OPTIONAL:
                return None
            raise InputError(
                f"{sheet.name}: both {used[0]!r} and {other!r} could be the {role}. "
                f'Choose one, as in --column {role}="{used[0]}".'
            )
    return used[0] if used else None


def find_roles(sheet: Sheet, chosen: Mapping[str, str], wanted: Collection[str]) -> dict[str, str]:
    """The column of each `wanted` role that has one. A role chosen as "" has none."""
    roles = {r: found for r, name in chosen.items() if name and (found := find_column(sheet, name))}
    settled = set(roles) | {role for role, name in chosen.items() if not name}
    if "net" in roles:
        settled.update(names.OUTCOMES)
    elif {"win", "loss"} <= roles.keys():
        settled.add("net")
    candidates = defaultdict(list)
    exact = {names.key(role): (role, 0) for role in wanted}
    for column in sheet.columns:
        role, rank = exact.get(names.key(column)) or names.usual_role(column)
        counts_screens = column == "trial_index" and is_jspsych(sheet)
        if role in wanted and column not in roles.values() and not counts_screens:
            candidates[role, rank].append(column)
    for role in wanted:
        for rank in sorted(rank for other, rank in candidates if other == role):
            needless = role == "reward" and "win" in roles
            if role in settled or role in roles or needless:
                break
            if best := _settle(sheet, role, candidates[role, rank]):
                roles[role] = best
    return roles
