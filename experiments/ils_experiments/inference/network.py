"""A network as a ceiling: trained on some people, and scored on the others."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ils_agents import Context
from ils_agents.likelihood import Choices, log_probabilities
from ils_agents.networks.model import NetworkModel, as_model
from ils_agents.networks.network import MAX_ACTIONS, Network
from ils_experiments.inference.network_games import Games
from ils_experiments.inference.sample import Sample
from ils_experiments.jobs.parallel import Workers
from ils_gym import InputError

NETWORK = NetworkModel.name
FOLDS = 5
ENOUGH_PEOPLE = 100
MAX_SIZE = (
    4_000_000  # actions × (trials + actions × games); a worker needs about 250 bytes for each
)
_MAX_STIMULI = 32
METHOD = (
    "The network is an ensemble of three small recurrent networks (LSTM; Hochreiter and "
    "Schmidhuber 1997), whose inputs summarise the game's earlier choices and outcomes, and the "
    "trial's cues. People were dealt into five folds in their order in the data, and each fold was "
    "predicted by networks trained on the other four, with settings that were fixed in advance."
)


@dataclass(frozen=True)
class Recipe:
    units: int = 32
    members: int = 3
    dropout: float = 0.3
    weight_decay: float = 0.8  # with 40,000 trials; less with more
    effort: float = 1.0  # multiplies the number of steps
    portable: bool = False


USUAL = Recipe()


@dataclass
class NetworkFit:
    nll: np.ndarray  # by row of the sample, from networks that never saw that person
    log_p: np.ndarray  # by trial, and NaN where it was forced
    fold: np.ndarray
    people: int
    _train_on_everyone: Callable[[], Network]

    @property
    def enough(self) -> bool:
        """Whether there are people enough for the score to count as a ceiling."""
        return self.people >= ENOUGH_PEOPLE

    @cached_property
    def model(self) -> type[NetworkModel]:
        return as_model(self._train_on_everyone())


def fit_network(
    sample: Sample,
    context: Context,
    pool: Workers,
    seed: int,
    *,
    person: np.ndarray | None = None,
    actions: Sequence[str] = (),
    source: str = "",
    recipe: Recipe | None = None,
) -> NetworkFit:
    """Scores everyone. `person` says whose each row of `sample` is, by default from its layout."""
    recipe = recipe or USUAL
    person = sample.layout.participant if person is None else person
    known, person = np.unique(person, return_inverse=True)
    if len(known) < 2:
        raise InputError(
            "A network is scored on people whom it did not train on, so it needs two or more, and "
            f"about {ENOUGH_PEOPLE} to be a ceiling. Add people, or leave out --model {NETWORK}."
        )
    fold = person % FOLDS
    held_out = [fold == number for number in range(fold.max() + 1)]
    others = [sample.take(np.flatnonzero(~who)) for who in held_out]
    networks = train(others, context, pool, np.random.SeedSequence([seed, 0]), recipe)

    nll = np.zeros(len(fold))
    log_p = np.full(sum(choices.lengths.sum() for _, choices in sample.parts), np.nan)
    for network, who in zip(networks, held_out, strict=True):
        rows = np.flatnonzero(who)
        for own, choices in sample.take(rows).parts:
            by_trial = predict(as_model(network), choices, context)
            nll[rows[own]] = -np.bincount(choices.player, by_trial.sum(axis=0))
            log_p[np.asarray(choices.rows)[choices.scored]] = by_trial[choices.scored]

    def train_on_everyone() -> Network:
        (network,) = train([sample], context, pool, np.random.SeedSequence([seed, 1]), recipe)
        labels = [*map(str, actions)] or network.actions
        return replace(network, actions=labels, people=len(known), source=source)

    return NetworkFit(nll, log_p, fold, len(known), train_on_everyone)


def predict(model: type[NetworkModel], choices: Choices, context: Context) -> np.ndarray:
    """The log probability of each choice, as (trials, games), and 0 where it is not scored."""
    playing = model(choices.context or context, choices.lengths.shape)
    return np.array(list(log_probabilities(playing, choices)))


def per_choice(nll: np.ndarray, lengths: np.ndarray) -> tuple[float, float]:
    """Nats a choice, and the standard error of that ratio over people."""
    score = nll.sum() / lengths.sum()
    error = np.std(nll - score * lengths, ddof=1) / np.sqrt(len(nll)) / lengths.mean()
    return float(score), float(error)


def train(
    samples: Sequence[Sample],
    context: Context,
    pool: Workers,
    seed: np.random.SeedSequence,
    recipe: Recipe,
) -> list[Network]:
    """A network for each sample, which learns from nothing but that sample."""
    blanks = [_untrained(sample, context, recipe) for sample in samples]
    seeds = iter(seed.spawn(len(samples) * recipe.members))
    parts = [
        (blank, sample, context, recipe, next(seeds))
        for blank, sample in zip(blanks, samples, strict=True)
        for _ in range(recipe.members)
    ]
    trained = iter(pool.map(_train_member, parts, "Training networks"))
    networks = []
    for blank in blanks:
        members, scales = zip(*(next(trained) for _ in range(recipe.members)), strict=True)
        # Half precision halves the files, and moves no score in its fourth decimal.
        layers = {name: np.array([m[name] for m in members], np.float16) for name in members[0]}
        networks.append(replace(blank, weights=layers | scales[0]))
    return networks


def _train_member(
    network: Network, sample: Sample, context: Context, recipe: Recipe, seed: np.random.SeedSequence
) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    from ils_experiments.inference.network_training import train_member  # imports torch

    games = Games.of(network, sample, context)
    rng = np.random.default_rng(seed)
    layers = train_member(network, games, recipe.dropout, recipe.weight_decay, recipe.effort, rng)
    return layers, games.scales


def _untrained(sample: Sample, context: Context, recipe: Recipe) -> Network:
    parts, actions = [choices for _, choices in sample.parts], context.n_actions
    size = actions * sum(int((choices.lengths + actions).sum()) for choices in parts)
    if size > MAX_SIZE or actions > MAX_ACTIONS:
        raise InputError(
            f"A network trains on at most {MAX_ACTIONS:,} actions, and on data whose actions × "
            f"(trials + actions × games) is at most {MAX_SIZE:,}. Here they are {actions:,} and "
            f"{size:,}. Use fewer people, or leave out --model {NETWORK}."
        )
    cues = [name for name in parts[0].cues if name != "trial"]  # it counts trials itself
    stimuli = []
    if cues:
        shown = np.hstack([[part.cues[name][part.played] for name in cues] for part in parts]).T
        stimuli = np.unique(shown[~np.isnan(shown).any(axis=1)], axis=0).astype(float).tolist()
    return Network(
        actions=[str(action) for action in range(actions)],
        cues=cues,
        stimuli=stimuli if len(stimuli) <= _MAX_STIMULI else [],
        portable=recipe.portable,
        units=recipe.units,
        members=recipe.members,
        people=sample.layout.participants,
        source="",
    )
