import numpy as np
import pytest

from ils_agents import Context, model_class
from ils_agents.mind import Mind

MODEL = model_class("value-explore-habit")
# Action, win and loss, and each term after them, worked by hand.
TRIALS = [(0, 4, 0), (1, 1, 1), (0, 9, 0), (0, 0, 0)]
TERMS = {
    "impression": [1.75, -0.25, 0],
    "advantage": [(0.45 + 69 / 82) * 2 / 3 - 52 / 203, -0.54, 0],
    "untried": [0, 0, 1],
    "away": [0, 0.75, 0.9375],
    "share": [0.14036875, 0.045125, 0],
    "streak": [0.5, 0, 0],
    "route": [0, 0.2, 0],
}


@pytest.mark.parametrize("term", TERMS)
def test_each_term_by_hand(term):
    rates = dict.fromkeys(["shape", "retention", "away_rate", "streak_rate"], 0.5)
    weights = {f"{name}_weight": 2 * (name == term) for name in TERMS}
    mind = Mind(MODEL(Context(3), (1,), loss_aversion=2, learning_rate=0.2, **rates, **weights))
    for trial in TRIALS:
        mind.learn(*(np.array([value]) for value in trial))
    np.testing.assert_allclose(mind.logits()[:, 0], 2 * np.array(TERMS[term]))


def test_it_has_few_parameters_and_says_whose_it_is():
    assert len(MODEL.parameters) <= 14
    assert all(parameter.meaning for parameter in MODEL.parameters.values())
    assert "not peer-reviewed" in MODEL.source
