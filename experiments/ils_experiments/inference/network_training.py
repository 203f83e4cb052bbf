"""Training one member of a network, in torch. `ils_agents.networks.model` runs the same layers."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn

from ils_agents.baselines.networks import one_thread
from ils_agents.networks.network import ACTION_MEMORY, GAME_MEMORY, Network
from ils_experiments.inference.network_games import Games

_BATCH_TRIALS, _LEAST_BATCHES = 1800, 4
_PASSES, _STEPS = 25, (200, 1500)
_LEARNING_RATE, _WARM_UP = 0.01, 0.05


class Member(nn.Module):
    def __init__(self, network: Network, dropout: float) -> None:
        super().__init__()
        shapes, units = network.shapes(), network.units
        self.action_in = nn.Linear(shapes["action_in"][2], units, bias=False)
        self.game_in = nn.Linear(shapes["game_in"][2] - 1, units)
        self.identity_in = nn.Parameter(0.1 * torch.randn(shapes["identity_in"][1:]))
        self.action_lstm = nn.LSTM(units, ACTION_MEMORY)
        self.action_recall = nn.Linear(ACTION_MEMORY, units, bias=False)
        self.dropout = nn.Dropout(dropout)
        self.game_lstm = nn.LSTM(3 * units, GAME_MEMORY)
        self.game_recall = nn.Linear(GAME_MEMORY, 2 * units)
        self.action_out = nn.Linear(units, units, bias=False)
        self.game_out = nn.Linear(2 * units, units, bias=False)
        self.cues, self.portable = len(network.cues), network.portable

    def forward(self, of_action: Tensor, of_game: Tensor, action: Tensor) -> Tensor:
        """Logits of (trials, games, actions). Inputs have their own axis last."""
        _, games, actions, _ = of_action.shape
        last = _delayed(nn.functional.one_hot(action, actions).float())[..., None]
        cues = of_game[..., of_game.shape[-1] - self.cues :]
        identity = nn.functional.pad(cues, (0, 1), value=1.0)
        if self.portable:
            identity[1:] = 0
        own = torch.unflatten(self.identity_in, 0, (-1, actions)).transpose(0, 1).flatten(0, 1)
        described = self.action_in(of_action) + torch.unflatten(identity @ own.T, -1, (actions, -1))
        described = torch.relu(described + self.game_in(of_game)[:, :, None])
        action_memory = self.action_lstm(described.flatten(1, 2))[0]
        described = described + self.action_recall(action_memory).unflatten(1, (games, actions))

        now = torch.cat([described.mean(2), (described * last).sum(2)], -1)
        set_apart = (_delayed(described) * (last - 1 / actions)).sum(2)
        game_memory = self.game_lstm(self.dropout(torch.cat([now, set_apart], -1)))[0]
        bias, weight = self.game_recall(game_memory).chunk(2, -1)

        hidden = torch.relu(self.action_out(described) + (bias + self.game_out(now))[:, :, None])
        return torch.sum(hidden * weight[:, :, None], -1)

    def layers(self) -> dict[str, np.ndarray]:
        """Each layer as one matrix, with its biases in the last column."""
        found: dict[str, list[Tensor]] = {"identity_in": [self.identity_in]}
        for name, layer in self.named_children():
            if isinstance(layer, nn.LSTM):
                of_input, of_memory, bias, other_bias = layer.parameters()
                found[name] = [of_input, of_memory, bias + other_bias]
            elif isinstance(layer, nn.Linear):
                found[name] = list(layer.parameters())
        return {name: torch.column_stack(x).detach().numpy() for name, x in found.items()}


def _delayed(values: Tensor) -> Tensor:
    """Each trial gets the values of the one before, and the first gets zeros."""
    return torch.cat([torch.zeros_like(values[:1]), values[:-1]])


def train_member(
    network: Network,
    games: Games,
    dropout: float,
    weight_decay: float,
    effort: float,
    rng: np.random.Generator,
) -> dict[str, np.ndarray]:
    trials = int(games.lengths.sum())
    batches = max(_LEAST_BATCHES, trials // _BATCH_TRIALS)
    steps = round(effort * np.clip(_PASSES * batches, *_STEPS))
    decay = weight_decay * (40_000 / max(trials, 1000)) ** 0.65
    with one_thread(), torch.random.fork_rng(devices=[]):
        torch.manual_seed(int(rng.integers(2**63)))
        member = Member(network, dropout)
        adam = torch.optim.AdamW(
            member.parameters(), betas=(0.9, 0.98), weight_decay=decay, fused=True
        )
        for step, chosen in zip(range(steps), _batches(games.lengths, batches, rng), strict=False):
            of_action, of_game, action, scored = map(torch.from_numpy, games.padded(chosen))
            logits = member(of_action, of_game, action)
            nll = logits.logsumexp(-1) - logits.gather(-1, action[..., None])[..., 0]
            adam.zero_grad()
            torch.autograd.backward(nll[scored].sum() * batches / trials)
            nn.utils.clip_grad_norm_(member.parameters(), 1.0)
            rise, fall = (step + 1) / steps / _WARM_UP, (1 - step / steps) / (1 - _WARM_UP)
            adam.param_groups[0]["lr"] = _LEARNING_RATE * min(rise, fall)
            adam.step()
    return member.layers()


def _batches(lengths: np.ndarray, count: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Endless passes over the games, in batches of like length, so that little is padding."""
    while True:
        order = np.argsort(lengths * rng.uniform(1, 1.3, len(lengths)))
        batch = (np.cumsum(lengths[order]) - 1) * count // lengths.sum()
        groups = np.split(order, np.flatnonzero(np.diff(batch)) + 1)
        yield from (groups[index] for index in rng.permutation(len(groups)))
