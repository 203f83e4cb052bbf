"""The link that brings a person from a recruitment service, and the one that takes them back."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from http import HTTPStatus
from urllib.parse import parse_qs, quote, urlsplit

from ils_experiments.collection.refusal import Refusal
from ils_gym import InputError

ID_PARAMETERS = (
    *("prolific_pid", "workerid", "participant", "participant_id", "participantid", "id"),
    *("survey_code", "sona_id"),
)
KEPT_PARAMETERS = ("study_id", "session_id", "assignmentid", "hitid")
MAX_ID_LENGTH = 128
MAX_PARAMETER_LENGTH = 500
# Prolific's {{%NAME%}}, SONA's %NAME%, and the ${NAME} or {NAME} of other tools.
_UNFILLED = re.compile(r"\{\{.*\}\}|\$\{.*\}|\{%?[a-z_]+%?\}|%\w+%", re.IGNORECASE)
_PLACEHOLDER = re.compile(r"\{(\w+)\}")


@dataclass(frozen=True)
class Link:
    participant: str | None = None
    parameters: Mapping[str, str] = field(default_factory=dict)


def read_link(query: Mapping[str, str], kept: Sequence[str]) -> Link:
    """The id and the `kept` parameters. Names may have any letter case."""
    given = {name.lower(): value.strip() for name, value in query.items() if value.strip()}
    filled = {name: value for name, value in given.items() if not _UNFILLED.fullmatch(value)}
    participant = next((filled[name] for name in ID_PARAMETERS if name in filled), None)
    if participant:
        _check_plain("id", participant, MAX_ID_LENGTH)
    elif any(name in given for name in ID_PARAMETERS):
        raise Refusal(
            "Your link has a placeholder where your id should be. Open the study from the site "
            "where you signed up, or ask the researcher for a new link.",
            HTTPStatus.BAD_REQUEST,
        )
    parameters = {name: filled[name] for name in kept if name in filled}
    for name, value in parameters.items():
        _check_plain(name, value, MAX_PARAMETER_LENGTH)
    return Link(participant, parameters)


def _check_plain(name: str, value: str, length: int) -> None:
    if not value.isprintable() or len(value) > length:
        raise Refusal(
            f"The {name} in your link must be plain text of at most {length} characters. "
            "Ask the researcher for a new link.",
            HTTPStatus.BAD_REQUEST,
        )


def placeholders(url: str) -> set[str]:
    return {name.lower() for name in _PLACEHOLDER.findall(url)}


def fill(url: str, values: Mapping[str, str]) -> str:
    return _PLACEHOLDER.sub(lambda found: quote(values.get(found[1].lower(), ""), safe=""), url)


def check_completion_url(url: str, kept: Sequence[str], shared_code: bool) -> None:
    """Refuse an address that would leave people without their credit."""
    if not re.fullmatch(r"https?://[\w.:\[\]-]+([/?#]\S*)?", url):
        raise InputError("It must be an https:// or http:// address, with no spaces.")
    known = ("code", "participant", *kept)
    if placeholders(url) - set(known) or re.search(r"[{}]|%[A-Z_]{4,}%", fill(url, {})):
        names = ", ".join(f"{{{name}}}" for name in known)
        raise InputError(f"It has an unknown placeholder. Choose from: {names}.")
    query = parse_qs(urlsplit(url).query, keep_blank_values=True)
    if any(not placeholders(value) for value in query.get("survey_code", [])):
        raise InputError("SONA needs each person's own code. Write survey_code={participant}.")
    to_prolific = urlsplit(url).path.startswith("/submissions/complete")
    if to_prolific and "code" in placeholders(url) and not shared_code:
        raise InputError(
            "Prolific knows only the study's own code. Put that in the address, in place of "
            "{code}, or give it as completion_code."
        )
