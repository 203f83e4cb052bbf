"""Likelihoods with games, cues and forced trials, against numbers worked by hand."""

from dataclasses import replace
from math import exp, log

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ils_agents import Context, model_class
from ils_experiments.inference.design import pose
from ils_experiments.inference.estimates import nll_at
from ils_experiments.inference.problem import batches
from ils_experiments.inference.sample import Sample
from ils_experiments.inference.scorer import Scorer

# With a learning rate of 0.5 and an inverse temperature of 2, a first win of 1 adds 1 to a logit.
VALUES = np.array([[0.5, 2.0]])
ACTION, WIN = np.array([0, 0, 1, 1, 0]), np.array([1.0, 0, 1, 1, 0])


def surprise(lead):
    """Of choosing the one of two actions whose logit is `lead` above the other's."""
    return log(1 + exp(-lead))


class Tempted(model_class("q-learning")):
    """The cue adds to the logit of action 1."""

    def see_cues(self, state, cues):
        return state | {"lure": cues["lure"]}

    def logits(self, state, t):
        return super().logits(state, t) + (self.actions == 1) * state["lure"]


GAMES, FORCED = np.array([7, 3, 7, 3, 7]), np.array([True, False, False, True, False])
CASES = {
    "one game": ("q-learning", {}, [0, 1, -0.5, 0.5, -1]),
    "two games": ("q-learning", {"game": np.array([0, 0, 1, 1, 1])}, [0, 1, 0, 1, -1.5]),
    "interleaved": ("q-learning", {"game": GAMES}, [0, 0, -1, 0, 0]),
    "forced": ("q-learning", {"forced": FORCED}, [1, -0.5, -1]),
    "all at once": (
        Tempted,
        {"game": GAMES, "forced": FORCED, "cues": {"lure": np.array([9, 0.1, 0.2, 9, 0.4])}},
        [0 - 0.1, -1 + 0.2, 0 - 0.4],
    ),
    "own scale": ("q-learning", {"contexts": [Context(2, 0.5)]}, [0, 2, -1, 1, -2]),
}


@pytest.mark.parametrize("case", CASES)
def test_the_likelihood_is_as_worked_by_hand(case):
    model, columns, leads = CASES[case]
    (problem,) = pose([model], Context(2, cues=("lure",)))
    sample = Sample.from_rows(ACTION, WIN, 0 * WIN, np.array([5]), **columns)
    expected = sum(map(surprise, leads))
    assert sample.lengths.tolist() == [len(leads)]
    assert nll_at(problem, sample, VALUES) == pytest.approx([expected])
    z = problem.points(VALUES / problem.box[1]).T[..., None]
    assert Scorer(problem, sample)(z)[0] == pytest.approx([-expected])


@given(seed=st.integers(0, 2**32), longest=st.integers(1, 40))
def test_people_with_ragged_games_score_as_each_game_does_alone(seed, longest):
    rng, (problem,) = np.random.default_rng(seed), pose("orl", Context(3))
    lengths = rng.integers(1, longest + 1, 3)
    person, rows = np.arange(3).repeat(lengths), lengths.sum()
    columns, game = (rng.integers(3, size=rows), *rng.random((2, rows))), rng.integers(2, size=rows)
    contexts = [Context(3, scale) for scale in rng.choice([1.0, 2.0], 3)]
    z, expected = rng.normal(size=(5, 2, 3)), np.zeros((2, 3))
    for who, which in set(zip(person, game, strict=True)):
        own = (person == who) & (game == which)
        alone = Sample.from_rows(*(x[own] for x in columns), np.array([own.sum()])).parts[0][1]
        values = problem.values(z[:, :, who].T)[:, None]
        expected[:, who] -= replace(problem, context=contexts[who]).nll(values, alone)[:, 0]
    sample = Sample.from_rows(*columns, lengths, game=game, contexts=contexts)
    assert Scorer(problem, sample)(z) == pytest.approx(expected)
    some = np.array([0, 2])
    assert Scorer(problem, sample.take(some))(z[..., some]) == pytest.approx(expected[:, some])


def test_a_model_that_writes_into_a_trial_does_not_spoil_later_proposals():
    class Careless(model_class("q-learning")):
        def utility(self, trial):
            doubled = trial.net
            doubled *= 2
            return doubled

    (problem,) = pose([Careless], Context(2))
    score = Scorer(problem, Sample.from_rows(ACTION, WIN, 0 * WIN, np.array([5])))
    z = problem.points(VALUES / problem.box[1]).T[..., None]
    for _ in range(2):
        assert -score(z).item() == pytest.approx(sum(map(surprise, [0, 2, -1, 1, -2])))


@given(seed=st.integers(0, 2**32))
def test_batches_of_ragged_games_hold_each_once_with_little_padding(seed):
    lengths = np.ceil(np.random.default_rng(seed).lognormal(2.5, 1, 2000)).astype(int)
    found = batches(lengths, 200)
    assert sorted(np.concatenate(found)) == list(range(2000))
    assert sum(lengths[some].max() * len(some) for some in found) < 1.3 * lengths.sum()
