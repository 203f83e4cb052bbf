"""The Iowa Gambling Task (Bechara, Damasio, Damasio and Anderson 1994)."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from itertools import permutations
from typing import Any

import numpy as np

from ils_gym import checks
from ils_gym.measures import Games, Measure
from ils_gym.piles import MAX_CARDS, piles_of
from ils_gym.task import Named, Step, Task
from ils_gym.values import Value, Values, lookup, uniform
from ils_gym.words import figure


def _deck(win: float, cards: int, losses: dict[int, float]) -> dict[str, Any]:
    return {"win": win, "loss": [losses.get(card, 0) for card in range(1, cards + 1)]}


# fmt: off
PAYOFFS = {
    "bechara1994": {
        "A": _deck(100, 40, {
            3: 150, 5: 300, 7: 200, 9: 250, 10: 350, 12: 350, 14: 250, 15: 200, 17: 300, 18: 150,
            22: 300, 24: 350, 26: 200, 27: 250, 28: 150, 31: 350, 32: 200, 33: 250, 37: 150,
            38: 300,
        }),
        "B": _deck(100, 40, {9: 1250, 14: 1250, 21: 1250, 32: 1250}),
        "C": _deck(50, 40, {
            3: 50, 5: 50, 7: 50, 9: 50, 10: 50, 12: 25, 13: 75, 17: 25, 18: 75, 20: 50,
            24: 50, 25: 25, 26: 50, 29: 75, 30: 50, 34: 25, 35: 25, 37: 75, 39: 50, 40: 75,
        }),
        "D": _deck(50, 40, {10: 250, 20: 250, 29: 250, 35: 250}),
    },
    "shuffled": {
        "A": _deck(100, 10, {1: 150, 2: 200, 3: 250, 4: 300, 5: 350}),
        "B": _deck(100, 10, {1: 1250}),
        "C": _deck(50, 10, {1: 50, 2: 50, 3: 50, 4: 50, 5: 50}),
        "D": _deck(50, 10, {1: 250}),
    },
}
# fmt: on

ORDERS = np.array(list(permutations(range(4))))  # by order and action: the deck that lies there


@dataclass(kw_only=True)
class IowaGambling(Task):
    """Draw cards from four decks. A and B win more on each card, and lose more in the long run.

    Action: decks A to D are 0 to 3.
    Observation: the share of trials played, then `features`, each scaled to 0..1.
    Reward: (win − loss) / `reward_scale`.
    End: terminated after `trials` trials. A deck that runs out starts again.
    """

    # A name in PAYOFFS, or {"A": {"win": 100, "loss": [0, 0, 150, ...]}, ..., "D": ...}.
    payoffs: str | Mapping[str, Any] = "bechara1994"
    trials: int = 100
    shuffle: bool = False  # each deck's cards come in a new random order, each time through
    permute_decks: bool = False  # the decks lie in a random order, drawn for each episode
    reward_scale: float = 100.0
    outcome_scale: float = 100.0

    draws = 1
    binary_wins = False
    blocks_are_pauses = True
    variant_keywords = ("payoffs",)
    action_name = "Deck"

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.check_whole("trials", self.trials, 1, checks.MAX_TRIALS)
        self.reward_scale = checks.as_amount("reward_scale", self.reward_scale)
        checks.check_flag("shuffle", self.shuffle)
        checks.check_flag("permute_decks", self.permute_decks)
        self.decks = [self._cards(label) for label in self.action_labels]
        self._wins, self._losses = np.concatenate(self.decks, axis=1)
        self.is_shuffled = bool(self.shuffle or self.payoffs == "shuffled")
        sizes = [deck.shape[1] for deck in self.decks]
        self._piles = piles_of(sizes, self.is_shuffled)

    def _cards(self, label: str) -> np.ndarray:
        """One deck's wins and losses, as two rows."""
        table = PAYOFFS.get(self.payoffs) if isinstance(self.payoffs, str) else self.payoffs
        if not isinstance(table, Mapping) or set(table) != set(self.action_labels):
            own = 'or your own as {"A": {"win": 100, "loss": [0, 150, ...]}, ..., "D": ...}'
            raise checks.unknown("payoffs", self.payoffs, [*PAYOFFS, own])
        deck = table[label]
        if not isinstance(deck, Mapping) or set(deck) != {"win", "loss"}:
            raise checks.InputError(f'Deck {label} must be {{"win": ..., "loss": ...}}: {deck!r}.')
        wins, losses = (
            checks.as_numbers(f"{outcome} in deck {label}", deck[outcome], 0, checks.MAX_AMOUNT)
            for outcome in ("win", "loss")
        )
        size = max(len(wins), len(losses))
        if size > MAX_CARDS or {len(wins), len(losses)} - {1, size}:
            raise checks.InputError(
                f"Deck {label} has {len(wins):,} wins and {len(losses):,} losses. "
                f"Give one of each per card, for at most {MAX_CARDS:,} cards, or one for all cards."
            )
        return np.array(np.broadcast_arrays(wins, losses))

    @property
    def horizon(self) -> int:
        return int(self.trials)

    @property
    def action_labels(self) -> tuple[str, ...]:
        return ("A", "B", "C", "D")

    @property
    def features(self) -> dict[str, float]:
        win, loss = float(self._wins.max()), float(self._losses.max())
        totals = {"total_win": self.trials * win, "total_loss": self.trials * loss}
        return {"action": 3, "win": win, "loss": loss, **totals}

    def site(self, draw: np.ndarray) -> np.ndarray:
        return np.asarray(uniform(draw) * len(ORDERS), int)

    def luck(self, draws: list[np.ndarray], trial: np.ndarray, site: np.ndarray) -> Values:
        picks = (uniform(draws[0]) * self._piles.picks).astype(int)
        return (picks, site.repeat(len(picks), axis=0)) if self.permute_decks else (picks,)

    def start(self) -> tuple[Values, Values]:
        return (self._piles.start, 0.0, 0.0), (0, 0.0, 0.0, 0.0, 0.0)

    def step(self, state: Values, action: Value, luck: Values) -> Step:
        places, total_win, total_loss = state
        deck = lookup(ORDERS, 4 * luck[1] + action) if self.permute_decks else action
        places, card = self._piles.draw(places, deck, luck[0])
        win, loss = lookup(self._wins, card), lookup(self._losses, card)
        total_win, total_loss = total_win + win, total_loss + loss
        info = {"win": win, "loss": loss}
        if self.permute_decks:
            info["deck_order"] = luck[1]
        seen = (action, win, loss, total_win, total_loss)
        return (places, total_win, total_loss), seen, self.reward(win, loss), info

    def reward(self, win: Value, loss: Value) -> Value:
        return (win - loss) / self.reward_scale

    @property
    def return_meaning(self) -> str:
        return f"the money won less the money lost, divided by {self.reward_scale:g}"

    def own_measures(self) -> tuple[Measure, ...]:
        # The decks' own cards say which are which, so a table in any order is scored rightly.
        pays = [np.mean(wins - losses) for wins, losses in self.decks]
        loses = [np.mean(losses > 0) for _, losses in self.decks]
        good = np.argsort(pays, kind="stable").argsort() >= 2
        rare = np.argsort(loses, kind="stable").argsort() < 2
        return (
            Measure(
                "net_score",
                "Net score",
                "Cards from the two decks that pay best in the long run, less cards from the "
                "other two, per 100 cards.",
                partial(self._of_deck, np.where(good, 100.0, -100.0)),
                (-100.0, 100.0),
            ),
            Measure(
                "rare_loss_decks",
                "Share of rare-loss decks",
                "The share of cards from the two decks that lose least often.",
                partial(self._of_deck, rare.astype(float)),
            ),
        )

    def _of_deck(self, values: np.ndarray, games: Games, choice: np.ndarray) -> np.ndarray:
        if not self.permute_decks:
            return np.asarray(values[choice])
        order = np.nan_to_num(games.get("deck_order", np.array(-1)), nan=-1).astype(int)
        return np.where(order >= 0, values[ORDERS[order, choice]], np.nan)

    def instructions(self) -> list[str]:
        return [
            f"You will draw {self.horizon} cards, one at a time, from four decks. A card wins you "
            "points, and some cards also lose you points.",
            "The decks are not alike, and you may switch between them whenever you like. Try to "
            "make your total as large as you can.",
        ]

    def status(self, seen: Named) -> dict[str, str]:
        won, lost = seen["total_win"], seen["total_loss"]
        return {"Won": figure(won), "Lost": figure(lost), "Total": figure(won - lost)}
