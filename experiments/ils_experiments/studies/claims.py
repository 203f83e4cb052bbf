"""A paper's claim, beside what a run found."""

from typing import NamedTuple

HOLDS = "holds"
CONTRADICTED = "contradicted"
INCONCLUSIVE = "inconclusive"
UNTESTABLE = "cannot be tested without the authors' data"


class Claim(NamedTuple):
    claim: str
    finding: str
    verdict: str


def verdict(holds: bool) -> str:
    return HOLDS if holds else CONTRADICTED
