"""Amounts, as players read them and as they type them."""

import math
import re

from ils_gym.checks import InputError

_AMOUNT = re.compile(r"(\d+|[1-9]\d{0,2}(\s\d{3})+)([.,]\d*)?|[.,]\d+")
_THOUSANDS_OR_DECIMALS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


def figure(amount: float) -> str:
    """Two decimals, or three digits below 1. Spaces group digits, as a comma may mean decimals."""
    amount = round(amount, 12)
    decimals = 2 - math.floor(math.log10(abs(amount))) if 0 < abs(amount) < 1 else 2
    text = f"{amount:z,.{decimals}f}".rstrip("0").rstrip(".")
    return text.replace(",", "\N{NARROW NO-BREAK SPACE}").replace("-", "\N{MINUS SIGN}")


def percent(share: float) -> str:
    return f"{figure(round(100 * share, 1))}%"


def listed(items: list[str] | tuple[str, ...], last_joint: str) -> str:
    """Items as in "A, B or C"."""
    *others, last = items
    return f"{', '.join(others)} {last_joint} {last}" if others else last


def amount_of(income: float, typed: str) -> float:
    """The amount that a player typed, from 0 to `income` as it was shown."""
    text, most = typed.strip(), _number(figure(income))
    if _THOUSANDS_OR_DECIMALS.fullmatch(text):
        whole, decimal = re.sub("[.,]", "", text), text.replace(",", ".")
        affordable = int(whole) <= most
        if affordable or "," in text:
            decimal = figure(float(decimal)) if affordable else decimal
            raise InputError(f"{text} can be read in two ways. Type {whole} or {decimal}.")
    if not _AMOUNT.fullmatch(text) or _number(text) > most:
        raise InputError(f"Type an amount from 0 to {figure(income)}.")
    return _number(text)


def share_of(income: float, typed: str) -> float:
    """The share of `income` that a player means. The income as shown, rounded, means all of it."""
    amount = amount_of(income, typed)
    if amount == 0:
        return 0.0
    return 1.0 if amount == _number(figure(income)) else min(1.0, amount / income)


def _number(text: str) -> float:
    return float("".join(text.split()).replace(",", "."))
