"""A network's inputs: running summaries of a game so far.

Outcomes are measured against the player's own earlier ones, so that only the input `log_size`
depends on their units. A change here changes the meaning of saved weights: raise FORMAT_VERSION.
"""

import numpy as np

from ils_agents.model import Array, Model, State, Trial

# How many inputs describe each action, and how many the game. The game's last is `log_size`.
ACTION_INPUTS, GAME_INPUTS = 31, 15

_OF_ACTION = (
    *("last", "second_last", "third_last", "fourth_last", "count", "away", "run_before"),
    *("fast_share", "slow_share", "latest_net", "recent_net", "mean_net", "latest_loss"),
    *("loss_share", "fast_credit", "slow_credit", "blame"),
)
_OF_GAME = (
    *("played", "amounts", "log_size", "mean", "variance", "reference", "run"),
    *("win", "loss", "sign", "surprise", "change", "recent_repeats", "repeats"),
    *("bad", "good", "stays_after_bad", "stays_after_good"),
)


class History(Model):
    """Keeps the summaries, and chooses at random. `stimulus` marks which one is being shown."""

    def start(self, stimuli: int) -> State:
        def table(rows: int) -> np.ndarray:
            return np.zeros((rows, self.context.n_actions, *self.batch))

        return (
            {name: self.per_action(0) for name in _OF_ACTION}
            | {name: self.per_person(0) for name in _OF_GAME}
            | {name: table(self.context.n_actions) for name in ("moves", "recent_moves")}
            | {name: table(stimuli) for name in ("cued_value", "cued_share", "cued_count")}
            | {"stimulus": np.zeros((stimuli, 1, *self.batch))}
        )

    def initial_state(self) -> State:
        return self.start(0)

    def logits(self, state: State, t: Array) -> Array:
        return self.per_action(0)

    def update(self, state: State, trial: Trial) -> State:
        played = {"played": state["played"] + 1, "count": state["count"] + trial.chosen}
        learned = state | played | _after_choice(state, trial.chosen)
        return learned | _after_outcome(learned, trial)


def _towards(old: Array, new: Array, rate: Array) -> Array:
    return old + rate * (new - old)


def _after_choice(old: State, chosen: Array) -> State:
    last = old["last"]
    stayed = (chosen * last).sum(axis=0)
    followed, was_bad = old["played"] > 0, old["surprise"] < 0
    bad, good = followed & was_bad, followed & ~was_bad
    return {
        "last": chosen,
        "second_last": last,
        "third_last": old["second_last"],
        "fourth_last": old["third_last"],
        "away": (old["away"] + 1) * (1 - chosen),
        "run": old["run"] * stayed + 1,
        "run_before": _towards(old["run_before"], old["run"], last * (1 - stayed)),
        "fast_share": _towards(old["fast_share"], chosen, 0.25),
        "slow_share": _towards(old["slow_share"], chosen, 0.07),
        "recent_repeats": _towards(old["recent_repeats"], stayed, 0.25),
        "repeats": _towards(old["repeats"], stayed, 1 / np.clip(old["played"], 1, 100)),
        "bad": old["bad"] + bad,
        "good": old["good"] + good,
        "stays_after_bad": old["stays_after_bad"] + bad * stayed,
        "stays_after_good": old["stays_after_good"] + good * stayed,
        "moves": old["moves"] + last[:, None] * chosen,
        "recent_moves": _towards(old["recent_moves"], chosen, last[:, None] / 2),
        "cued_share": _towards(old["cued_share"], chosen, old["stimulus"] / 3),
        "cued_count": old["cued_count"] + old["stimulus"] * chosen,
    }


def _after_outcome(old: State, trial: Trial) -> State:
    """`old` counts this trial's choice already."""
    net, chosen, played = trial.net, trial.chosen, old["played"]
    amounts, log_size = old["amounts"], old["log_size"]
    for amount in (trial.win, trial.loss):
        paid = amount > 0
        amounts = amounts + paid
        log_amount = np.log(np.where(paid, amount, 1))
        log_size = _towards(log_size, log_amount, paid / np.maximum(amounts, 1))
    mean = _towards(old["mean"], net, 1 / played)
    variance = _towards(old["variance"], (net - old["mean"]) * (net - mean), 1 / played)
    size, spread = np.exp(log_size), _spread(variance, log_size)
    loss = np.log1p(np.abs(trial.loss) / size)
    surprise = np.arcsinh((net - old["reference"]) / spread) * (played > 1)
    change = ((net - old["latest_net"]) * chosen * (old["count"] > 1)).sum(axis=0)
    averaging = chosen / np.maximum(old["count"], 1)
    cued = old["stimulus"] * chosen / np.clip(old["cued_count"], 1, 4)
    return {
        "amounts": amounts,
        "log_size": log_size,
        "mean": mean,
        "variance": variance,
        "reference": _towards(old["reference"], net, np.maximum(0.1, 1 / played)),
        "win": np.log1p(np.abs(trial.win) / size),
        "loss": loss,
        "sign": np.sign(net),
        "surprise": surprise,
        "change": np.arcsinh(2 * change / spread),
        "latest_net": np.where(chosen, net, old["latest_net"]),
        "recent_net": _towards(old["recent_net"], net, np.maximum(averaging, 0.3 * chosen)),
        "mean_net": _towards(old["mean_net"], net, averaging),
        "latest_loss": _towards(old["latest_loss"], loss, chosen),
        "loss_share": _towards(old["loss_share"], net < 0, averaging),
        "fast_credit": 0.7 * old["fast_credit"] + chosen * surprise,
        "slow_credit": 0.93 * old["slow_credit"] + chosen * surprise,
        "blame": 0.7 * old["blame"] + chosen * loss,
        "cued_value": _towards(old["cued_value"], net, cued),
    }


def _spread(variance: Array, log_size: Array) -> Array:
    """The SD of outcomes, kept above 0."""
    return np.sqrt(np.maximum(variance, 0)) + 0.05 * np.exp(log_size)


def _stacked(inputs: list[Array]) -> np.ndarray:
    return np.array(np.broadcast_arrays(*inputs), np.float32)


def action_inputs(state: State) -> np.ndarray:
    """(inputs, actions, *batch)."""
    last, away, count = state["last"], state["away"], state["count"]
    tried, spread = count > 0, _spread(state["variance"], state["log_size"])

    def standing(net: Array) -> Array:
        return np.arcsinh((net - state["reference"]) / spread) * tried

    def row(table: str, key: Array) -> Array:
        return (state[table] * key).sum(axis=0)

    latest, moves = standing(state["latest_net"]), row("moves", last[:, None])
    behind, switches = latest - latest.max(axis=0), moves * (1 - last)
    cued_count, run_before = row("cued_count", state["stimulus"]), np.log1p(state["run_before"])
    return _stacked(
        [
            *(state[name] for name in ("last", "second_last", "third_last", "fourth_last")),
            *(state[name] for name in ("fast_share", "slow_share", "latest_loss", "loss_share")),
            *(state[name] for name in ("fast_credit", "slow_credit", "blame")),
            np.roll(last, 1, axis=0),
            np.roll(last, -1, axis=0),
            ~tried,
            np.log1p(away),
            (away[:, None] > away).mean(axis=1),
            count / (state["played"] + 1),
            np.log1p(count),
            latest,
            standing(state["recent_net"]),
            standing(state["mean_net"]),
            behind,
            (behind > -1e-9) & tried,
            moves / (moves.sum(axis=0) + 1),
            switches / (switches.sum(axis=0) + 1),
            row("recent_moves", last[:, None]),
            run_before,
            (run_before - np.log1p(state["run"])) * last,
            standing(row("cued_value", state["stimulus"])) * (cued_count > 0),
            row("cued_share", state["stimulus"]),
            np.log1p(cued_count),
        ]
    )


def game_inputs(state: State) -> np.ndarray:
    """(inputs, *batch)."""
    played = state["played"]
    return _stacked(
        [
            *(state[name] for name in ("win", "loss", "sign", "surprise", "change")),
            state["loss"] > 0,
            np.log1p(state["run"]),
            state["recent_repeats"],
            state["repeats"],
            (state["stays_after_bad"] + 0.5) / (state["bad"] + 1),
            (state["stays_after_good"] + 0.5) / (state["good"] + 1),
            played,
            np.log1p(played),
            1 / (played + 1),
            state["log_size"],
        ]
    )
