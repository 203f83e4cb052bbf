"""The Iowa task's optimum. Each deck moves on only when it is drawn from."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from ils_agents.cognitive import CognitiveAgent
from ils_agents.model import Array, Model, State, Trial
from ils_agents.optima.solution import Solution, greedy
from ils_gym.iowa import ORDERS, IowaGambling

_MAX_ORDERED_TRIALS = 20_000
_MAX_STATES, _MAX_DECISIONS = 3_000_000, 100_000_000


def solve(task: IowaGambling) -> Solution | None:
    if task.is_shuffled:
        return None if task.permute_decks else _counting_cards(task)
    return _following_quotas(task) if task.horizon <= _MAX_ORDERED_TRIALS else None


def _quotas(cards: np.ndarray) -> list[int]:
    """How many to draw from each of (decks, trials) net payoffs. The order makes no difference."""
    trials = cards.shape[1]
    totals = np.pad(cards.cumsum(axis=1), [(0, 0), (1, 0)])
    best, taken = totals[0], []  # best[n] is the most that n cards of the decks so far can pay
    for deck in totals[1:]:
        own = np.array([(deck[: n + 1] + best[n::-1]).argmax() for n in range(trials + 1)])
        best = deck[own] + best[np.arange(trials + 1) - own]
        taken.append(own)
    quotas: list[int] = []
    for own in reversed(taken):
        quotas.insert(0, int(own[trials - sum(quotas)]))
    return [trials - sum(quotas), *quotas]


def _following_quotas(task: IowaGambling) -> Solution:
    cards = np.array([np.resize(wins - losses, task.horizon) for wins, losses in task.decks])
    quotas = np.array(_quotas(cards))
    orders = ORDERS if task.permute_decks else np.arange(len(cards))[None]

    class Quotas(Model):
        """Draws where a deck is most surely short of its quota, in the orders that still fit."""

        def initial_state(self) -> State:
            return {"drawn": self.per_action(0), "misfit": np.zeros((len(orders), *self.batch))}

        def logits(self, state: State, t: Array) -> Array:
            fitting = state["misfit"] == state["misfit"].min(axis=0)
            return greedy(((state["drawn"] < quotas[orders, None]) & fitting[:, None]).sum(axis=0))

        def update(self, state: State, trial: Trial) -> State:
            place = (state["drawn"] * trial.chosen).sum(axis=0).astype(int) % task.horizon
            expected = cards[orders[:, trial.action], place] / self.context.outcome_scale
            misfit = state["misfit"] + ~np.isclose(expected, trial.net)
            return {"drawn": state["drawn"] + trial.chosen, "misfit": misfit}

    counts = ", ".join(map("{} cards of {}".format, quotas, task.action_labels))
    method = f"draw {counts}, as found by dynamic programming"
    knows = "every card of every deck, in order"
    if task.permute_decks:
        method += ", while telling the decks apart by their cards"
        knows += ", though not where each deck lies"
    return Solution(partial(CognitiveAgent, Quotas), not task.permute_decks, method, knows)


class _Deck(NamedTuple):
    """A shuffled deck. Its state is how many cards of each kind have gone."""

    payoffs: np.ndarray  # by kind of card
    chances: np.ndarray  # by state and kind
    after: np.ndarray  # the next state, by state and kind
    gone: np.ndarray  # by state

    @classmethod
    def of(cls, payoffs: np.ndarray, counts: np.ndarray) -> "_Deck":
        states = np.arange(np.prod(counts + 1) - 1)  # an empty deck starts again
        strides = np.cumprod([1, *counts[:-1] + 1])
        left = counts - states[:, None] // strides % (counts + 1)
        after = (states[:, None] + strides) % len(states)
        return cls(payoffs, left / left.sum(axis=1)[:, None], after, (counts - left).sum(axis=1))


def _counting_cards(task: IowaGambling) -> Solution | None:
    kinds = [np.unique(wins - losses, return_counts=True) for wins, losses in task.decks]
    shape = [math.prod((counts + 1).tolist()) - 1 for _, counts in kinds]
    # The cards gone add up to the trials played, give or take whole decks.
    period = math.gcd(*(deck.shape[1] for deck in task.decks))
    size = math.prod(shape)
    if size > _MAX_STATES or size // period * task.horizon > _MAX_DECISIONS:
        return None
    decks = [_Deck.of(*kind) for kind in kinds]
    phase = np.ravel(sum(np.ix_(*(deck.gone for deck in decks)))) % period
    possible = [np.flatnonzero(phase == number) for number in range(period)]
    best = _backward_induction(decks, possible, task.horizon)

    class Counting(Model):
        def initial_state(self) -> State:
            return {"decks": self.per_action(0).astype(int)}

        def logits(self, state: State, t: Array) -> Array:
            joint = np.asarray(np.ravel_multi_index(state["decks"], shape))
            played = np.broadcast_to(t - 1, joint.shape) % task.horizon
            actions = np.zeros_like(joint)
            for trial in np.unique(played):
                places = possible[trial % period].searchsorted(joint[played == trial])
                actions[played == trial] = best[trial].take(places, mode="clip")
            return greedy(self.actions == actions)

        def update(self, state: State, trial: Trial) -> State:
            net, after = trial.net * self.context.outcome_scale, []
            for deck, now in zip(decks, state["decks"], strict=True):
                after.append(deck.after[now, np.abs(deck.payoffs[:, None] - net).argmin(axis=0)])
            return {"decks": np.where(trial.chosen, after, state["decks"])}

    method = "count the cards, and choose by dynamic programming over those that are left"
    knows = "which cards each deck holds, though not their order"
    return Solution(partial(CognitiveAgent, Counting), True, method, knows)


def _backward_induction(
    decks: list[_Deck], possible: list[np.ndarray], trials: int
) -> list[np.ndarray]:
    """For each trial, the best deck in each of the states that are possible then."""
    shape = [len(deck.gone) for deck in decks]
    values, best = np.zeros(math.prod(shape)), []
    for trial in reversed(range(trials)):
        states = possible[trial % len(possible)]
        worth = []
        for number, (deck, now) in enumerate(
            zip(decks, np.unravel_index(states, shape), strict=True)
        ):
            moves = (deck.after - np.arange(shape[number])[:, None]) * math.prod(
                shape[number + 1 :]
            )
            later = values.take(states[:, None] + moves.take(now, axis=0), mode="wrap")
            expected = np.einsum("ij,ij->i", deck.chances.take(now, axis=0), later)
            worth.append(expected + (deck.chances @ deck.payoffs).take(now))
        best.append(np.argmax(worth, axis=0).astype(np.int8))
        values[states] = np.max(worth, axis=0)
    return best[::-1]
