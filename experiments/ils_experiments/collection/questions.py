"""Questions before and after the game, and the answers that each accepts."""

import re
from dataclasses import dataclass

from ils_gym import InputError

MAX_ANSWER_LENGTH = 2_000
_NUMBER = re.compile(r"-?((\d+|[1-9]\d{0,2}(\s\d{3})+)([.,]\d*)?|[.,]\d+)")
_THOUSANDS_OR_DECIMALS = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")
_LARGEST = 1e15  # spreadsheets keep 15 digits

Answer = float | str | None


@dataclass(frozen=True)
class Question:
    name: str  # of its column
    type: str  # number, choice, scale or text
    text: str
    optional: bool = False
    min: float | None = None
    max: float | None = None
    options: tuple[str, ...] = ()  # a choice's answers, or a scale's points
    labels: tuple[str, ...] = ()  # a scale's two ends

    @property
    def field(self) -> str:
        """Its name in a form."""
        return f"answer-{self.name}"

    @property
    def range(self) -> str:
        """Such as " from 18 to 99"."""
        if self.min is None:
            return "" if self.max is None else f" of at most {self.max}"
        return f" of at least {self.min}" if self.max is None else f" from {self.min} to {self.max}"

    def answer(self, reply: str) -> Answer:
        """What a reply means. An `InputError` is for the participant."""
        reply = reply.replace("\r\n", "\n").replace("\0", "").strip()
        if not reply:
            if self.optional:
                return None
            raise InputError("Please answer this.")
        if len(reply) > MAX_ANSWER_LENGTH:
            raise InputError(f"Use at most {MAX_ANSWER_LENGTH:,} characters.")
        if self.type == "text":
            return reply
        if self.type == "number":
            return self._number(reply.replace("\N{MINUS SIGN}", "-"))
        if reply not in self.options:
            raise InputError("Choose one of its answers.")
        return int(reply) if self.type == "scale" else reply

    def _number(self, reply: str) -> float:
        if _THOUSANDS_OR_DECIMALS.fullmatch(reply):
            whole, decimal = re.sub("[.,]", "", reply), reply.replace(",", ".")
            if self._allows(int(whole)):
                raise InputError(f"{reply} can be read in two ways. Type {whole} or {decimal}0.")
        if _NUMBER.fullmatch(reply):
            number = float("".join(reply.split()).replace(",", "."))
            if self._allows(number):
                return int(number) if number.is_integer() else number
        raise InputError(f"Type a number{self.range}.")

    def _allows(self, number: float) -> bool:
        low = -_LARGEST if self.min is None else self.min
        return low <= number <= (_LARGEST if self.max is None else self.max)
