"""Which column holds what."""

from collections import defaultdict
from collections.abc import Collection, Mapping

import numpy as np

from ils_experiments.data.notation import is_blank, spell
from ils_experiments.data.reading import names
from ils_experiments.data.reading.sheets import Sheet
from ils_gym import InputError

# Only the user gives these, and their columns may have another role too.
ON_REQUEST = ("sample", "group", "as_is")
# Nothing that is fitted rests on these, so two rival columns are no reason to stop.
_OPTIONAL = ("response_time", "block")


def chosen_columns(columns: Mapping[str, str] | None) -> dict[str, str]:
    """The user's columns, by the reader's names for their roles."""
    chosen = {
        {"round": "trial", "day": "trial"}.get(role.lower(), role.lower()): spell(name)
        for role, name in (columns or {}).items()
    }
    if names.usual_role(chosen.get("condition", ""))[0] == "session":
        chosen.setdefault("session", chosen["condition"])  # so they stay one participant's
    return chosen


def find_column(sheet: Sheet, name: str) -> str | None:
    alike = (column for column in sheet.columns if names.key(column) == names.key(name))
    return name if name in sheet else next(alike, None)


def named_column(sheet: Sheet, role: str, name: str, chosen: Mapping[str, str]) -> str | None:
    """For a session or a sample, `condition` is that role's column, whatever its name."""
    if name == "condition" and role in ("sample", "session"):
        others = {role: name for role, name in chosen.items() if role not in ("sample", "session")}
        return find_roles(sheet, others, [name]).get(name) or find_column(sheet, name)
    return find_column(sheet, name) if name else None


def is_jspsych(sheet: Sheet) -> bool:
    """jsPsych writes a row for every screen, and its `trial_index` counts them all."""
    return "trial_type" in sheet and "trial_index" in sheet


def missing(sheet: Sheet, what: str, *roles: str) -> InputError:
    found = ", ".join(repr(column[:40]) for column in sheet.columns[:40])
    options = " ".join(f"--column {role}=NAME" for role in roles)
    return InputError(
        f"{sheet.name} has no {what}. Its columns are {found}. Say which to use with {options}."
    )


def _settle(sheet: Sheet, role: str, rivals: list[str]) -> str | None:
    """Of equally well named columns, the one that is in use."""
    if len(rivals) == 1 and len(sheet) and not is_blank(sheet.cells[rivals[0]].iloc[0]):
        return rivals[0]
    has_value = sheet.typed if role == "participant" else sheet.filled
    counts = {column: has_value(column).sum() for column in rivals}
    used = [column for column in rivals if counts[column] > max(counts.values()) / 2]
    for other in used[1:]:
        if not sheet.cells[used[0]].equals(sheet.cells[other]) and not _is_loop(other):
            if role in _OPTIONAL:
                return None
            raise InputError(
                f"{sheet.name}: both {used[0]!r} and {other!r} could be the {role}. "
                f'Choose one, as in --column {role}="{used[0]}".'
            )
    return used[0] if used else None


def _is_loop(column: str) -> bool:
    return names.key(column).endswith("thisn")


def _nested_loops(sheet: Sheet, found: str) -> dict[str, str]:
    """PsychoPy counts each loop. The innermost changes most often, and the next makes blocks."""
    rows = sheet.filled(found)
    changes = {
        np.count_nonzero(np.diff(sheet.codes(column)[rows & sheet.filled(column)])): column
        for column in [*filter(_is_loop, sheet.columns), found]
        if sheet.filled(column)[rows].mean() > 0.5
    }
    inner_first = [changes[count] for count in sorted(changes, reverse=True)]
    return dict(zip(["trial", "block"], inner_first, strict=False))


def find_roles(sheet: Sheet, chosen: Mapping[str, str], wanted: Collection[str]) -> dict[str, str]:
    """The column of each `wanted` role that has one. A role chosen as "" has none."""
    named = {role: named_column(sheet, role, name, chosen) for role, name in chosen.items()}
    roles = {role: column for role, column in named.items() if column}
    settled = set(roles) | {role for role, name in chosen.items() if not name}
    if "net" in roles:
        settled.update(names.OUTCOMES)
    elif {"win", "loss"} <= roles.keys():
        settled.add("net")
    taken = {column for role, column in roles.items() if role not in (*ON_REQUEST, "session")}
    candidates = defaultdict(list)
    exact = {names.key(role): (role, 0) for role in wanted}
    for column in sheet.columns:
        role, rank = exact.get(names.key(column)) or names.usual_role(column)
        counts_screens = column == "trial_index" and is_jspsych(sheet)
        is_session = column == roles.get("session") and role != "condition"
        if role in wanted and column not in taken and not counts_screens and not is_session:
            candidates[role, rank].append(column)
    for role in wanted:
        for rank in sorted(rank for other, rank in candidates if other == role):
            if role in settled or role in roles or (role == "reward" and "win" in roles):
                break
            if best := _settle(sheet, role, candidates[role, rank]):
                roles[role] = best
    if "trial" not in chosen and _is_loop(roles.get("trial", "")):
        loops = _nested_loops(sheet, roles.pop("trial"))
        roles = {role: column for role, column in loops.items() if column not in taken} | roles
    return roles
