"""The usual names of columns."""

import re
from collections.abc import Mapping
from functools import lru_cache
from unicodedata import normalize

from ils_gym import CONDITIONS

_NUMBER = "(id|no|nr|num|number|code|n)?"
_AMOUNT = "(amount|amt|value|points|money)?"


def _amount(words: str) -> str:
    return f"(trial)?{_AMOUNT}({words}){_AMOUNT}"


# By role, patterns for a name's `key`. An earlier pattern beats a later one.
ROLES = {
    "participant": (
        "participant",
        f"(participant|subject|subj|sub|sbj|ppt|pp|vp|person|player){_NUMBER}|subjidx|pid|sid",
        "participantprivateid",
        "id|user|(user|worker|prolific|run)p?id",
    ),
    "trial": (
        "trial",
        f"trials?(?!code){_NUMBER}|trialcount(er)?",
        f"round{_NUMBER}",
        f"day{_NUMBER}|month",
        "trial(index|idx)|trialsthisn",
        ".+thisn",
        "thisn|t",
    ),
    "block": (f"block(?!code){_NUMBER}",),
    "session": ("session", "(session|sess|sitting|visit|wave|timepoint)(no|nr|num|number|n)?"),
    "game": ("game", "(game|episode)(no|nr|num|number|n|index|idx|id)?"),
    "game_trial": ("gametrial",),
    "forced": ("forced", "(is)?(forced|instructed)(choice|trial)?"),
    "action": (
        "action",
        "deck(choice|chosen|selected|selection|picked)?|(chosen|selected|picked)deck",
        "(card|button)?(choices?|chosen|selection|selected|pick)|button(pressed)?",
        "chosen(arm|bandit|option)|(arm|bandit|option)chosen",
        "response|resp|key(press|pressed)?",
        ".+(clickedname|keys|resp)",
    ),
    "win": ("win", _amount("wins?|won|winnings?|gains?|gained")),
    "loss": ("loss", _amount("loss|losses|lost|lose|penalty|punishment")),
    # A net_money can be a running total, so it only serves as a check.
    "net": ("net", _amount("net(?!money)(reward|outcome|gain|win|payoff|result)?")),
    # The win beside a loss, and otherwise the net.
    "reward": (_amount("rewards?"), "outcome|payoff|payout", "points|earnings|feedback"),
    "investment": ("investment", _amount("invest|invested|investments?")),
    "income": ("income", "(daily|monthly|round|current)income"),
    "condition": ("condition", "cond|damagecondition"),
    "finished": ("finished",),
    "n_missed": ("nmissed",),
    "response_time": ("responsetime", "(rt|reactiontime|responsetime|latency)(ms|s|sec)?"),
    # What can befall an investor, as `simulate` and the original web tool name it.
    "property_damage": ("propertydamage|damageproperty",),
    "injury": ("injury|damageinjury",),
    "fatality": ("fatality|damagefatality",),
    "damage": ("damage",),
    "injury_loss": ("injurydailyincloss",),
    "fatality_loss": ("fatalitydailyincloss",),
}
OUTCOMES = ("win", "loss", "net", "reward", "damage")
CHOICES = ("action", "investment")

_PATTERNS = [
    (role, rank, re.compile(pattern))
    for role, patterns in ROLES.items()
    for rank, pattern in enumerate(patterns)
]
_NUMBERED = re.compile(r"(?:trial|round|day|t)?(\d{1,6})(\D*)|(\D+?)(?:trial|round)?(\d{1,6})")
# "Win (total)" is no win, and "Low (SD)" no curve.
_NO_UNIT = re.compile(r"[(\[] ?((?:total|cum|running|so far|(?:sd|std|sem?|n)\b)[^()[\]]*)[)\]]")


@lru_cache(4096)
def key(name: str) -> str:
    """A name without letter case, punctuation or a unit in brackets."""
    name = _NO_UNIT.sub(r"\1", normalize("NFKC", name).casefold())
    # Inquisit puts "values." before a script's own columns.
    return re.sub(r"^(values|expressions)\.|\([^()]*\)|\[[^][]*\]|[\W_]", "", name)


@lru_cache(4096)
def usual_role(name: str) -> tuple[str, int]:
    """The role that a name suggests, or "", and its rank among that role's names."""
    plain = key(name)
    return next(((role, rank) for role, rank, p in _PATTERNS if p.fullmatch(plain)), ("", 0))


def role_of(name: str, chosen: Mapping[str, str]) -> str:
    """As `usual_role`, but the user's choices come first."""
    named = (role for role, column in chosen.items() if column and key(column) == key(name))
    return next(named, usual_role(name)[0])


def numbered(name: str) -> tuple[str, int] | None:
    """("choice", 3) for a wide table's Choice_3 or trial3_choice, and ("", 3) for Trial 3."""
    match = _NUMBERED.fullmatch(key(name))
    return match and (match[3] or match[2], int(match[4] or match[1]))


def condition(label: str) -> str:
    """The condition of a registered task that a label such as "High damage" names, or ""."""
    name = re.sub("damage|condition|mean|ratio", "", key(label))
    return name if name in CONDITIONS else ""
