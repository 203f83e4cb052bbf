"""A trained network as a Model, in NumPy."""

from functools import cached_property
from typing import ClassVar

import numpy as np

from ils_agents.choice import softmax
from ils_agents.model import Array, Context, Cues, State, Trial
from ils_agents.networks.history import History, action_inputs, game_inputs
from ils_agents.networks.network import ACTION_MEMORY, GAME_MEMORY, Network, standardised


class Inputs(History):
    """What a network is given before each choice."""

    network: Network

    def initial_state(self) -> State:
        cues = np.full((len(self.network.cues), *self.batch), np.nan)
        return self.start(len(self.network.stimuli)) | {"cues": cues}

    def with_cues(self, state: State, cues: Cues) -> State:
        network = self.network
        shown = np.reshape(
            [self.per_person(cues[name]) for name in network.cues], (-1, *self.batch)
        )
        known = np.reshape(
            network.stimuli, (len(network.stimuli), 1, len(network.cues), *[1] * len(self.batch))
        )
        return state | {"cues": shown, "stimulus": np.isclose(known, shown).all(axis=2) * 1.0}

    def inputs(self, state: State) -> tuple[np.ndarray, np.ndarray]:
        game = np.concatenate([game_inputs(state), state["cues"]], dtype=np.float32)
        return action_inputs(state), game


class NetworkModel(Inputs):
    """Each member describes every action with the same layers, so their number does not matter.

    One LSTM follows each action. Another follows the game: it sees what set each chosen action
    apart, and so learns what kind of player this is. That sets the weights of the last layer.
    """

    name: ClassVar[str] = "network"

    @classmethod
    def objection(cls, context: Context) -> str | None:
        actions = len(cls.network.actions)
        if context.n_actions != actions:
            return f"it was trained on {actions} actions, and there are {context.n_actions}"
        return None

    def initial_state(self) -> State:
        members, actions = self.network.members, self.context.n_actions
        shapes = {
            "action_memory": (2, ACTION_MEMORY, actions),
            "game_memory": (2, GAME_MEMORY),
            "described": (self.network.units, actions),
        }
        blank = {
            name: np.zeros((members, *shape, *self.batch), np.float32)
            for name, shape in shapes.items()
        }
        return self._ready(super().initial_state() | blank)

    def logits(self, state: State, t: Array) -> Array:
        return state["log_probability"]

    def update(self, state: State, trial: Trial) -> State:
        return self._ready(super().update(state, trial))

    def signals(self, state: State, trial: Trial) -> State:
        return {}

    def _ready(self, state: State) -> State:
        return self._think(state)

    @cached_property
    def _members(self) -> list[dict[str, np.ndarray]]:
        layers = {name: x for name, x in self.network.weights.items() if x.ndim == 3}
        return [
            {name: x[member].astype(np.float32) for name, x in layers.items()}
            for member in range(self.network.members)
        ]

    def _think(self, state: State) -> State:
        """One step of every member, which gives the probabilities of the next choice."""
        of_action, of_game = self.inputs(state)
        of_action = standardised(of_action, self.network.weights["action_scale"])
        of_game = standardised(of_game, self.network.weights["game_scale"])
        told_apart = state["played"] == 0 if self.network.portable else self.per_person(1)
        identity = _with_one(of_game[len(of_game) - len(self.network.cues) :])
        identity *= told_apart
        last = np.broadcast_to(state["last"], of_action.shape[1:]).astype(np.float32)
        inputs, kept = (of_action, of_game, identity, last), ("action_memory", "game_memory")
        steps = [
            _step(layers, *inputs, *(state[name][member] for name in (*kept, "described")))
            for member, layers in enumerate(self._members)
        ]
        logits, *memories = map(np.array, zip(*steps, strict=True))
        probability = softmax(logits.swapaxes(0, 1).astype(float)).mean(axis=1)
        thought = dict(zip((*kept, "described"), memories, strict=True))
        return state | thought | {"log_probability": np.log(probability + 1e-300)}


class CuedNetworkModel(NetworkModel):
    """Waits for a trial's cues before it takes its step."""

    def _ready(self, state: State) -> State:
        return state

    def see_cues(self, state: State, cues: Cues) -> State:
        return self._think(self.with_cues(state, cues))


def as_model(network: Network, name: str = NetworkModel.name) -> type[NetworkModel]:
    base = CuedNetworkModel if network.cues else NetworkModel
    return type(
        base.__name__, (base,), {"name": name, "network": network, "source": network.source}
    )


def _step(
    layers: dict[str, np.ndarray],
    of_action: np.ndarray,
    of_game: np.ndarray,
    identity: np.ndarray,
    last: np.ndarray,
    action_memory: np.ndarray,
    game_memory: np.ndarray,
    described_before: np.ndarray,
) -> tuple[np.ndarray, ...]:
    """Units are on the first axis of each array, then actions if it has them, then the batch."""
    described = _times(layers["action_in"], of_action)
    described += _times(layers["game_in"], _with_one(of_game))[:, None]
    described += _times(layers["identity_in"], identity).reshape(described.shape)
    np.maximum(described, 0, out=described)
    action_memory = _lstm(layers["action_lstm"], described, action_memory)
    described += _times(layers["action_recall"], action_memory[0])

    now = np.concatenate([described.mean(axis=1), _weighted(described, last)])
    set_apart = _weighted(described_before, last - np.float32(1 / len(last)))
    game_memory = _lstm(layers["game_lstm"], np.concatenate([now, set_apart]), game_memory)
    bias, weight = np.split(_times(layers["game_recall"], _with_one(game_memory[0])), 2)

    hidden = _times(layers["action_out"], described)
    hidden += (bias + _times(layers["game_out"], now))[:, None]
    np.maximum(hidden, 0, out=hidden)
    return np.einsum("ua...,u...->a...", hidden, weight), action_memory, game_memory, described


def _times(layer: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    return np.reshape(layer @ inputs.reshape(len(inputs), -1), (-1, *inputs.shape[1:]))


def _weighted(described: np.ndarray, by_action: np.ndarray) -> np.ndarray:
    return np.asarray(np.einsum("ua...,a...->u...", described, by_action))


def _with_one(*inputs: np.ndarray) -> np.ndarray:
    """Joined, with a last input of 1, whose weights are a layer's biases."""
    return np.concatenate([*inputs, np.ones((1, *inputs[0].shape[1:]), np.float32)])


def _lstm(layer: np.ndarray, inputs: np.ndarray, memory: np.ndarray) -> np.ndarray:
    output, cell = memory
    gates = np.split(_times(layer, _with_one(inputs, output)), 4)
    admit, keep, emit = (np.tanh(gates[i] / 2) / 2 + 0.5 for i in (0, 1, 3))
    cell = keep * cell + admit * np.tanh(gates[2])
    return np.array([emit * np.tanh(cell), cell])
