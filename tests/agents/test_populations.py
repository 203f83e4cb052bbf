import numpy as np
import pytest
from scipy.special import logit

from ils_agents import Context, model_class, model_names
from ils_agents.populations import population
from ils_gym import InputError, make_task

IOWA, RESTLESS = (Context.of(make_task(f"ILS/{x}-v0")) for x in ("IowaGambling", "RestlessBandit"))


@pytest.mark.parametrize("context", [IOWA, RESTLESS], ids=["iowa", "restless"])
def test_every_suited_model_has_varied_people_within_its_bounds(context):
    for model in map(model_class, model_names(context)):
        people = population(model, context)
        drawn = model.checked(people.draw(np.random.default_rng(0), 50))
        assert list(drawn) == list(model.parameters)
        assert all(len(set(values)) > 25 for values in drawn.values())
        assert people.label.startswith("simulated")


def test_draws_follow_the_stored_distribution():
    people = population(model_class("orl"), IOWA)
    drawn = people.draw(np.random.default_rng(0), 40_000)
    z = [logit((drawn[k] - p.low) / (p.high - p.low)) for k, p in people.model.parameters.items()]
    np.testing.assert_allclose(np.mean(z, axis=1), people.centre, atol=0.05)
    np.testing.assert_allclose(np.cov(z), people.covariance, atol=0.05, rtol=0.05)
    assert "617 real people (Steingroever" in people.label


def test_there_is_no_population_without_people_or_for_a_changed_model():
    class Changed(model_class("orl")):
        name = "orl"

    with pytest.raises(InputError, match="only for the Iowa"):
        population(model_class("orl"), Context.of(make_task("ILS/ReversalLearning-v0")))
    with pytest.raises(InputError, match="has no population"):
        population(Changed, IOWA)
