from dataclasses import replace

import numpy as np
import pytest
import torch

from ils_agents import Context, model_class
from ils_agents.networks.model import as_model
from ils_experiments.inference import network as networks
from ils_experiments.inference.layout import Layout
from ils_experiments.inference.network import Recipe, fit_network, per_choice, predict, train
from ils_experiments.inference.network_games import Games
from ils_experiments.inference.network_training import Member
from ils_experiments.inference.sample import Sample
from ils_experiments.jobs.parallel import Workers, workers
from ils_gym import InputError

POOL = Workers(quiet=True)
BRIEF = Recipe(units=8, members=1, effort=0.02)


def flippers(people, trials, actions, seed=0):
    """Columns for `Sample.from_rows`."""
    rng, rows = np.random.default_rng(seed), people * trials
    outcomes = rng.integers(0, 4, (2, rows)).astype(float)
    return rng.integers(actions, size=rows), *outcomes, np.full(people, trials)


@pytest.mark.parametrize("actions, portable", [(2, False), (5, True), (11, False)])
def test_numpy_runs_the_network_that_torch_trains(actions, portable):
    rng, context = np.random.default_rng(0), Context(actions)
    cues = {"light": rng.integers(2, size=120) * 1.0, "norm": rng.choice([0.2, 0.8, np.nan], 120)}
    sample = Sample.from_rows(*flippers(4, 30, actions), game=rng.integers(2, size=120), cues=cues)
    blank = networks._untrained(sample, context, replace(BRIEF, members=2, portable=portable))
    games = Games.of(blank, sample, context)
    of_action, of_game, action, scored = map(torch.from_numpy, games.padded(np.arange(8)))
    torch.manual_seed(0)
    members = [Member(blank, dropout=0) for _ in range(2)]
    with torch.no_grad():
        for member in members:
            member.game_recall.weight *= 10  # far from uniform choice, so that errors show
        each = torch.stack([member(of_action, of_game, action).softmax(-1) for member in members])
    expected = each.mean(0).gather(-1, action[..., None])[..., 0].log().numpy().T[scored.numpy().T]

    layers = {k: np.array([member.layers()[k] for member in members]) for k in members[0].layers()}
    model = as_model(replace(blank, weights=layers | games.scales))
    found = [predict(model, part, context).T[part.scored.T] for _, part in sample.parts]
    assert expected.std() > 0.05
    np.testing.assert_allclose(np.concatenate(found), expected, atol=1e-4)


def test_later_trials_change_no_earlier_prediction_even_through_training():
    action, win, loss, lengths = flippers(5, 20, 3)

    def log_p(action, win, cue):
        sample = Sample.from_rows(action, win, loss, lengths, cues={"cue": cue})
        return fit_network(sample, Context(3), POOL, 0, recipe=BRIEF).log_p

    cue, row = np.arange(100.0) % 3, np.arange(100)
    later = (row > 10) & (row < 20)  # the first person's
    before = log_p(action, win, cue)
    after = log_p((action + later) % 3, win + 50 * (later | (row == 10)), cue + 7 * later)
    assert np.array_equal(before[:11], after[:11])
    assert (before[11:20] != after[11:20]).all()
    # Nor does it see the choice itself: the three that were possible share one distribution.
    others = [log_p((action + shift * (row == 10)) % 3, win, cue)[10] for shift in (1, 2)]
    assert np.exp([before[10], *others]).sum() == pytest.approx(1)


def test_coin_flippers_score_no_better_than_chance():
    sample = Sample.from_rows(*flippers(40, 25, 2))
    found = fit_network(sample, Context(2), POOL, 0, recipe=replace(BRIEF, effort=0.4))
    score, error = per_choice(found.nll, sample.lengths)
    assert np.log(2) - 2 * error < score < np.log(2) + 0.05
    assert not found.enough


def test_it_learns_a_rule_from_cues_and_does_not_score_forced_trials():
    action, win, loss, lengths = flippers(20, 20, 3)
    row = np.arange(400)
    cue, forced = np.random.default_rng(1).integers(3, size=400), row % 10 < 2
    action = np.where(forced, action, (cue + 1) % 3)
    sample = Sample.from_rows(
        action, win, loss, lengths, game=row // 10, forced=forced, cues={"cue": cue * 1.0}
    )
    found = fit_network(sample, Context(3), POOL, 0, recipe=Recipe(members=1, effort=0.5))
    assert per_choice(found.nll, sample.lengths)[0] < np.log(3) / 2
    assert np.array_equal(np.isnan(found.log_p), forced)
    np.testing.assert_allclose(-np.nansum(found.log_p.reshape(20, 20), axis=1), found.nll)


def test_sessions_share_a_fold_and_the_saved_network_is_the_trained_one(tmp_path):
    layout = Layout(np.zeros(12), np.arange(12) // 2, np.arange(12) % 2)
    sample, context = Sample.from_rows(*flippers(12, 8, 2), layout), Context(2)
    found = fit_network(sample, context, POOL, 0, actions=["left", "right"], recipe=BRIEF)
    assert found.fold.tolist() == [0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 0, 0]
    for name, content in found.model.network.files().items():
        (tmp_path / name).write_bytes(content)
    loaded, choices = model_class(tmp_path, context), sample.parts[0][1]
    assert (loaded.network.actions, loaded.network.people) == (["left", "right"], 6)
    assert np.array_equal(predict(loaded, choices, context), predict(found.model, choices, context))


def test_one_seed_gives_one_network_on_any_number_of_workers():
    sample, state = Sample.from_rows(*flippers(4, 10, 2)), torch.get_rng_state()

    def files(seed, jobs):
        with workers(jobs) as pool:
            seeds, recipe = np.random.SeedSequence(seed), replace(BRIEF, members=2)
            return train([sample], Context(2), pool, seeds, recipe)[0].files()

    assert files(0, 1) == files(0, 2) != files(1, 1)
    assert torch.equal(state, torch.get_rng_state())


def test_it_refuses_one_person_and_too_much_data():
    with pytest.raises(InputError, match="two or more"):
        fit_network(Sample.from_rows(*flippers(1, 10, 2)), Context(2), POOL, 0)
    with pytest.raises(InputError, match="at most 4,000,000"):
        fit_network(Sample.from_rows(*flippers(10, 10, 900)), Context(900), POOL, 0)


def test_the_standard_error_is_over_people():
    # Scores of 1, 2 and 3 have an SD of 1.
    assert per_choice(np.array([10, 20, 30.0]), np.full(3, 10)) == pytest.approx((2, 3**-0.5))
