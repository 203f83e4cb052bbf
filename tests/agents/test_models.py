"""Each model's equations, against numbers worked by hand."""

import itertools
from math import e, exp, log, sqrt
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ils_agents
from ils_agents import Context
from ils_agents.add_ons import Lapse
from ils_agents.choice import log_probability, sample, softmax
from ils_agents.mind import Mind
from ils_agents.rules import signed_power
from ils_gym import InputError

MODELS = ils_agents.model_names()


def after(name, trials, context=Context(2), **parameters):  # noqa: B008
    """One person's mind after these (action, win, loss) trials."""
    mind = Mind(ils_agents.model_class(name)(context, (1,), **parameters))
    for action, win, loss in trials:
        mind.learn(np.array([action]), np.array([win], float), np.array([loss], float))
    return mind


def chances(mind):
    return softmax(mind.logits())[:, 0]


def normalised(*weights):
    return pytest.approx(np.array(weights) / sum(weights), rel=1e-9, abs=0)


def softmax_of(*logits):
    return normalised(*map(exp, logits))


def test_parameters_have_the_published_order_and_bounds():
    prospect = {"shape": (0, 1), "loss_aversion": (0, 5)}
    pvl = prospect | {"retention": (0, 1), "consistency": (0, 5)}
    rate, beta = {"learning_rate": (0, 1)}, {"inverse_temperature": (0, 100)}
    pvl_delta = {"shape": (0, 2), "loss_aversion": (0, 10)} | rate | {"consistency": (0, 5)}
    expected = {
        "random": {},
        "ev": {"loss_weight": (0, 1)} | rate | {"consistency": (-5, 5)},
        "ev-pu": prospect | rate | {"consistency": (-5, 5)},
        "pvl": pvl,
        "pvl2": pvl,
        "leaky-risk": {"decay": (-2, 5), "personal_risk": (0, 1), "cumulative_weight": (0, 1)},
        "reactive": {"start": (0, 1), "rise": (0, 1), "relax": (0, 1), "precision": (0, 200)},
        "q-learning": rate | beta,
        "pvl-delta": pvl_delta,
        "vpp": pvl_delta
        | {"gain_persistence": (-5, 5), "loss_persistence": (-5, 5)}
        | {"persistence_retention": (0, 1), "value_weight": (0, 1)},
        "orl": {"reward_rate": (0, 1), "punishment_rate": (0, 1), "persistence_decay": (0, 5)}
        | {"frequency_weight": (-10, 10), "persistence_weight": (-10, 10)},
        "eligibility-trace": rate | {"trace_decay": (0, 1)} | beta,
        "ibl": {"decay": (0, 5), "noise": (0.01, 5)} | beta,
        "vse": {"shape": (0, 1), "retention": (0, 1), "exploration_rate": (0, 1)}
        | {"exploration_bonus": (-10, 10), "consistency": (0, 5)},
        "kalman": {"retention": (0, 1), "drift": (0, 10), "prior_variance": (0, 100)}
        | beta
        | {"exploration_bonus": (-10, 10), "stickiness": (-10, 10)},
        "dual-rate": {"gain_rate": (0, 1), "loss_rate": (0, 1)} | beta | {"stickiness": (-10, 10)},
    }
    assert list(expected) == MODELS[: len(expected)]  # a new model joins at the end
    for name, bounds in expected.items():
        model = ils_agents.model_class(name)
        assert [(k, (p.low, p.high)) for k, p in model.parameters.items()] == list(bounds.items())
        assert model.source and all(p.meaning for p in model.parameters.values())


def test_zero_to_any_power_is_zero():
    assert signed_power(np.array([0.0, 9.0, -9.0]), 0.0).tolist() == [0, 1, -1]
    assert signed_power(np.array([0.0, 9.0, -9.0]), 0.5) == pytest.approx([0, 3, -3])


def test_random():
    assert chances(after("random", [(0, 5, 0)], Context(4))) == normalised(1, 1, 1, 1)


def test_ev():
    # u = .75·8 − .25·4 = 5, so E_0 = 50 + .5·(5 − 50) = 27.5. At choice 2, θ = (2/10)² = .04.
    context = Context(2, initial_expectancy=50)
    mind = after("ev", [(0, 8, 4)], context, loss_weight=0.25, learning_rate=0.5, consistency=2)
    assert chances(mind) == softmax_of(0.04 * 27.5, 0.04 * 50)


def test_ev_pu():
    # Net outcomes of 4 and −9 have utilities 2 and −2·3. At choice 3, θ = 10/3.
    trials = [(0, 500, 100), (1, 100, 1000)]
    parameters = {"shape": 0.5, "loss_aversion": 2, "learning_rate": 0.1, "consistency": -1}
    mind = after("ev-pu", trials, Context(2, outcome_scale=100), **parameters)
    assert chances(mind) == softmax_of(0.2 * 10 / 3, -0.6 * 10 / 3)


@pytest.mark.parametrize(
    ("name", "expectancies"),
    [
        ("pvl", [0.5 * 4, -2 * 3]),  # u = √16, then −2·√9
        ("pvl2", [0.5 * (5 - 2 * 3), 4 - 2 * 5]),  # u = √25 − 2·√9, then √16 − 2·√25
    ],
)
def test_decay_models(name, expectancies):
    parameters = {"shape": 0.5, "loss_aversion": 2, "retention": 0.5, "consistency": 1}
    mind = after(name, [(0, 25, 9), (1, 16, 25)], **parameters)
    assert chances(mind) == softmax_of(*(2 * value for value in expectancies))


def test_q_learning_and_pvl_delta():
    trials = [(0, 3, 1), (0, 0, 3)]
    # E_0 = 1, then 1 + .5·(−3 − 1) = −1.
    mind = after("q-learning", trials, learning_rate=0.5, inverse_temperature=3)
    assert chances(mind) == softmax_of(-3, 0)
    # u = 4, then −.5·9. E_0 = 2, then −1.25. θ = 8.
    mind = after("pvl-delta", trials, shape=2, loss_aversion=0.5, learning_rate=0.5, consistency=2)
    assert chances(mind) == softmax_of(-10, 0)


def test_vpp():
    # E = (1, −1), and S = (.5·3, −2). An outcome of exactly 0 then counts as a gain.
    parameters = {"shape": 1, "loss_aversion": 2, "learning_rate": 0.5, "consistency": 1}
    parameters |= {"gain_persistence": 3, "loss_persistence": -2}
    parameters |= {"persistence_retention": 0.5, "value_weight": 0.25}
    trials = [(0, 2, 0), (1, 0, 1)]
    assert chances(after("vpp", trials, **parameters)) == softmax_of(2.75, -3.5)
    state = after("vpp", [*trials, (1, 1, 1)], **parameters).state
    assert state["persistence"][:, 0] == pytest.approx([0.75, 2])


def test_orl():
    # After the win:  E = (1, 0, 0), F = (.5, −.05, −.05), S = (1/3, 0, 0).
    # After the loss: E = (1, −.4, 0), F = (.5, −.145, .225), S = (1/9, 1/3, 0).
    parameters = {"reward_rate": 0.5, "punishment_rate": 0.1, "persistence_decay": 1}
    parameters |= {"frequency_weight": 2, "persistence_weight": -9}
    mind = after("orl", [(0, 2, 0), (1, 1, 5)], Context(3), **parameters)
    assert chances(mind) == softmax_of(1 + 1 - 1, -0.4 - 0.29 - 3, 0.45)


def test_eligibility_trace():
    # e = (.5, 0) and δ = 4 give E = (1, 0). Then e = (.25, .5) and δ = 2 give E = (1.25, .5).
    parameters = {"learning_rate": 0.5, "trace_decay": 0.5, "inverse_temperature": 2}
    mind = after("eligibility-trace", [(0, 4, 0), (1, 2, 0)], **parameters)
    assert chances(mind) == softmax_of(2.5, 1)


def test_reactive():
    # The aim goes from .5 to .75 after the loss, then to .6. The bin centres are .25 and .75.
    mind = after("reactive", [(0, 9, 1), (0, 9, 0)], start=0.5, rise=0.5, relax=0.2, precision=10)
    assert chances(mind) == softmax_of(-10 * 0.35**2, -10 * 0.15**2)


def test_ibl():
    # At choice 5, action 0 has x = 1 from time 0, x = 4 from times 1 and 4, and x = −2 from time 2.
    # Action 1 met its starting x = 1 again, which is the same instance.
    trials = [(0, 4, 0), (0, 0, 2), (1, 1, 0), (0, 5, 1)]
    context = Context(2, initial_expectancy=1)
    mind = after("ibl", trials, context, decay=1, noise=1 / sqrt(8), inverse_temperature=0.5)
    weights = np.array([1 / 5, 1 / 4 + 1, 1 / 3]) ** 2
    assert chances(mind) == softmax_of(0.5 * (weights @ [1, 4, -2]) / weights.sum(), 0.5)


def test_vse():
    # E = (3 − 2, 0, 0) and X = (0, 2, 2). Then E = (.5, 4, 0) and X = (.5, 0, 2). θ = 2.
    parameters = {"shape": 0.5, "retention": 0.5, "consistency": 1}
    parameters |= {"exploration_rate": 0.25, "exploration_bonus": 2}
    mind = after("vse", [(0, 9, 4), (1, 16, 0)], Context(3), **parameters)
    assert chances(mind) == softmax_of(2, 8, 4)


def test_kalman():
    # k = 3/4 gives m = (4, 1) and v = (.75, 3), which decay to m = (2.5, 1), v = (1.1875, 1.75).
    parameters = {"retention": 0.5, "drift": 1, "prior_variance": 3, "inverse_temperature": 2}
    parameters |= {"exploration_bonus": 3, "stickiness": -1}
    mind = after("kalman", [(0, 5, 0)], Context(2, initial_expectancy=1), **parameters)
    assert chances(mind) == softmax_of(5 + 3 * sqrt(1.1875) - 1, 2 + 3 * sqrt(1.75))


def test_dual_rate():
    # E_0 = 4. A win of 2 is worse than expected, so E_0 = 3.5. Then E_1 = −1.
    parameters = {"gain_rate": 0.5, "loss_rate": 0.25, "inverse_temperature": 2, "stickiness": 3}
    mind = after("dual-rate", [(0, 8, 0), (0, 2, 0), (1, 0, 4)], **parameters)
    assert chances(mind) == softmax_of(7, -2 + 3)


def test_stickiness_then_a_lapse():
    # E_0 = ln 2 and a stickiness of ln 2 give odds of 4 to 1. A fifth of choices are random.
    parameters = {"learning_rate": 1, "inverse_temperature": 1, "stickiness": log(2)}
    mind = after("q-learning+stickiness+lapse", [(0, log(2), 0)], lapse_rate=0.2, **parameters)
    assert chances(mind) == normalised(0.8 * 0.8 + 0.1, 0.8 * 0.2 + 0.1)


def test_an_add_on_that_would_do_nothing_is_refused():
    with pytest.raises(InputError, match="Put it before"):
        type("Late", (ils_agents.model_class("pvl"), Lapse), {})
    with pytest.raises(InputError, match="already"):
        ils_agents.model_class("kalman+stickiness")


def test_leaky_risk():
    context = Context(2, max_total=16)
    trials = [(0, 0, 0)] * 8 + [(0, 3, 0), (1, 1, 0)]
    parameters = {"decay": 1, "personal_risk": 0.1, "cumulative_weight": 0.5}
    assert chances(after("leaky-risk", trials[1:], context, **parameters)) == normalised(1, 1)
    q, risk = (3 / e) / (3 / e + 1), 0.5 * 0.1 + 0.5 * 4 / 16
    p = q - 2 * (q - 0.5) * risk
    assert chances(after("leaky-risk", trials, context, **parameters)) == normalised(p, 1 - p)


def test_leaky_risk_with_no_reward_for_one_button_or_for_either():
    assert chances(after("leaky-risk", [(0, 0, 0)] * 10)) == normalised(1, 1)
    assert chances(after("leaky-risk", [(0, 1, 0)] * 10)).tolist() == [1, 0]


def test_leaky_risk_keeps_a_tiny_chance_exact_in_a_long_run():
    logits = after("leaky-risk", [(1, 1, 0)] + [(0, 1, 0)] * 400, decay=5).logits()
    assert log_probability(logits, np.array([1]))[0] == pytest.approx(-2000 + log(1 - exp(-5)))


def test_log_probabilities_are_not_clipped():
    assert log_probability(np.array([[1e12], [0.0]]), np.array([1])).tolist() == [-1e12]


@pytest.mark.parametrize("people", [10, 1000])
def test_sampling_inverts_the_cumulative_probabilities(people):
    logits = np.log([[0.2], [0.5], [0.3]]).repeat(people, axis=1)
    actions = sample(logits, (np.arange(people) + 0.5) / people)
    assert (np.bincount(actions) / people).tolist() == [0.2, 0.5, 0.3]


def assert_sound(name, values, trials):
    """Finite probabilities that sum to one, for a column of `values` per person."""
    model = ils_agents.model_class(name)
    two_buttons = name == "leaky-risk"
    context = Context(2, 1, 50, 1e6) if two_buttons else Context(10, 1, 50)
    people = values.shape[1]
    mind = Mind(model(context, (people,), **dict(zip(model.parameters, values, strict=True))))
    for action, win, loss in trials:
        row = action % context.n_actions, float(win), 0.0 if two_buttons else float(loss)
        mind.learn(*(np.full(people, x) for x in row))
        assert np.isfinite(mind.logits()).all()
        assert softmax(mind.logits()).sum(axis=0) == pytest.approx(1)


@pytest.mark.parametrize("name", [*MODELS, "ibl+stickiness+lapse"])
def test_every_corner_of_the_bounds_stays_finite(name):
    bounds = [(p.low, p.high) for p in ils_agents.model_class(name).parameters.values()]
    rng = np.random.default_rng(0)
    outcomes = rng.choice([0, 0.2, 292], 300), rng.choice([0, 0, 29.2, 1e7], 300)
    trials = zip(rng.integers(10, size=300), *outcomes, strict=True)
    assert_sound(name, np.array(list(itertools.product(*bounds)), float).T, trials)


@pytest.mark.parametrize("name", MODELS)
@given(
    data=st.data(),
    trials=st.lists(st.tuples(st.integers(0, 9), st.floats(0, 1e3), st.floats(0, 1e8)), min_size=1),
)
def test_probabilities_are_finite_and_sum_to_one_anywhere_in_the_bounds(name, data, trials):
    parameters = ils_agents.model_class(name).parameters.values()
    values = [data.draw(st.floats(p.low, p.high)) for p in parameters]
    assert_sound(name, np.array(values).reshape(-1, 1), trials)


@pytest.mark.parametrize("name", MODELS)
def test_the_manual_lists_each_parameter_as_it_is_declared(name):
    page = (Path(__file__).parents[2] / "docs/models.md").read_text(encoding="utf-8")
    (row,) = [
        line for line in page.replace("−", "-").splitlines() if line.startswith(f"| `{name}`")
    ]
    parameters = ils_agents.model_class(name).parameters.items()
    assert ", ".join(f"`{k}` [{p.low:g}, {p.high:g}] {p.default:g}" for k, p in parameters) in row
