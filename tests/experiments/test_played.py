"""The task as people played it, and the scale of their outcomes, taken from their trials."""

import json
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ils_experiments.data.dataset import Dataset
from ils_experiments.data.played import as_played
from ils_gym import InputError, make_task, make_vec

IOWA, MATCHING, HIGH = "ILS/IowaGambling-v0", "ILS/Matching-v0", "ILS/LandslideHigh-v0"
RESTLESS, REVERSAL = "ILS/RestlessBandit-v0", "ILS/ReversalLearning-v0"
AMOUNTS = ["win", "loss", "net", "income", "investment"]
COIN = """
from dataclasses import dataclass
import ils_gym

@dataclass(kw_only=True)
class Coin(ils_gym.Task):
    chance: float = 0.4
    horizon, action_labels, draws = 50, ("safe", "risky"), 1
    features = {"action": 1, "win": 3, "loss": 0}

    def start(self):
        return (), (0, 0.0, 0.0)

    def step(self, state, action, luck):
        win = (1.0 - action) + 3.0 * action * (luck[0] < self.chance)
        return (), (action, win, 0.0), win, {"win": win, "loss": 0 * win}
"""


def trials(task, people=12, seed=0, keep=("win", "loss"), **keywords):
    """Players who each have a favourite action, and who tend to repeat what paid."""
    envs, rng = make_vec(task, people, **keywords), np.random.default_rng(seed)
    envs.reset(seed=seed)
    likes = rng.dirichlet(np.full(envs.task.n_actions, 3), people).cumsum(axis=1)
    steps, stay, action = [], np.zeros(people, bool), 0
    for trial in range(envs.task.horizon):
        action = np.where(stay, action, (rng.random((people, 1)) > likes).sum(axis=1))
        _, reward, _, _, info = envs.step(action)
        stay = (reward > 0) & (rng.random(people) < 0.5)
        columns = {"person": range(people), "game_trial": trial + 1, "action": action}
        steps.append(pd.DataFrame(columns | {name: info[name] for name in keep}))
    return pd.concat(steps).sort_values(["person", "game_trial"], ignore_index=True)


def dataset(table, task, prefix="p", **keywords):
    ids = [f"{prefix}{person}" for person in range(table["person"].max() + 1)]
    people = pd.DataFrame({"participant": ids, "task": task, "task_settings": json.dumps(keywords)})
    return Dataset(people, table, tuple(map(str, range(table["action"].max() + 1))))


def joined(*tables):
    firsts = np.cumsum([0, *(table["person"].max() + 1 for table in tables)])
    moved = [t.assign(person=t["person"] + n) for t, n in zip(tables, firsts, strict=False)]
    return pd.concat(moved, ignore_index=True)


def times(table, factor):
    return table.assign(**{name: table[name] * factor for name in AMOUNTS if name in table})


def replayed(task, actions):
    """The net outcomes of these actions, in a task that leaves nothing to luck."""
    envs = make_vec(task)
    envs.reset(seed=0)
    infos = [envs.step([action])[-1] for action in actions]
    return [info["win"].item() - info["loss"].item() for info in infos]


def assert_replays(played, table, people=(0, 1)):
    for person in people:
        own = table[table["person"] == person]
        assert replayed(played.tasks[person], own["action"]) == pytest.approx(
            list(own["win"] - own["loss"])
        )


CASES = {
    "iowa": (IOWA, {}, 100),
    "shuffled": (IOWA, {"payoffs": "shuffled"}, 100),
    "matching": (MATCHING, {"trials": 100}, 1),
    "rising": (MATCHING, {"schedule": "rising-optimum", "trials": 100}, 1),
    "landslide": (HIGH, {}, 1),
    "restless": (RESTLESS, {}, 100),
    "reversal": (REVERSAL, {"trials": 60, "reverse_every": 20}, 1),
}


@pytest.mark.parametrize("case", CASES)
@settings(max_examples=4, deadline=None)
@given(factor=st.sampled_from([100, 0.01, 2.5, 10]), seed=st.integers(0, 1000))
def test_the_scale_follows_the_unit_of_money(case, factor, seed):
    task, keywords, standard = CASES[case]
    table = trials(task, seed=seed, **keywords)
    plain, scaled = (as_played(dataset(times(table, k), task)) for k in (1, factor))
    assert plain.outcome_scale == standard
    assert scaled.outcome_scale == pytest.approx(standard * factor, rel=1e-6)
    assert scaled.max_total == pytest.approx(plain.max_total * factor, nan_ok=True)
    assert scaled.task_sentences == plain.task_sentences
    assert not any(scaled.reasons)
    assert scaled.tasks[0].outcome_scale == scaled.outcome_scale


def test_a_rescaled_task_pays_in_the_unit_of_the_data_and_pickles():
    table = times(trials(IOWA), 2.5)
    played = as_played(dataset(table, IOWA))
    assert "divided by 250" in played.scale_sentence
    assert_replays(replace(played, tasks=pickle.loads(pickle.dumps(played.tasks))), table)
    assert len(set(map(id, played.tasks))) == 1


def test_a_set_scale_is_kept():
    table = times(trials(IOWA), 10)
    played = as_played(dataset(table, IOWA, outcome_scale=7))
    assert played.outcome_scale == 7
    assert_replays(played, table)


def test_a_table_that_was_given_is_scaled_for_people_but_not_for_simulations():
    own = {deck: {"win": 1000, "loss": [0] * n + [500]} for n, deck in enumerate("ABCD", 1)}
    table = trials(IOWA, payoffs=own)
    real, simulated = (as_played(dataset(table, IOWA, p, payoffs=own)) for p in ("p", "sim-"))
    assert (real.outcome_scale, simulated.outcome_scale) == (1000, 100)
    assert_replays(real, table)
    assert_replays(simulated, table)


OWN_AMOUNTS = [
    (IOWA, {"payoffs": {d: {"win": 1000, "loss": [0] * n + [500]} for n, d in enumerate("ABCD")}}),
    (MATCHING, {"schedule": {"A": [[0, 0], [1, 10]], "B": [[0, 2], [1, 3]]}, "trials": 60}),
    (HIGH, {"initial_income": 1000}),
    (RESTLESS, {"payoffs": [[0.1, 0.7], [0.5, 0.2], [0.9, 0.3]], "trials": 30}),
    (RESTLESS, {"centre": 15, "drift_sd": 1, "noise_sd": 2}),
]
VARYING = [
    (IOWA, {"reward_scale": {"range": [1, 5]}}),
    (HIGH, {"p_property": {"range": [0.1, 0.3]}, "injury_loss": {"range": [0.05, 0.2]}}),
    (RESTLESS, {"decay": {"range": [0.8, 0.99]}}),
    (REVERSAL, {"probabilities": [{"range": [0, 1]}, 0.5], "trials": 40}),
]


@pytest.mark.parametrize(("task", "keywords"), OWN_AMOUNTS + VARYING)
def test_simulated_people_keep_their_models_scale_in_any_unit(task, keywords):
    table, usual = trials(task, 8, **keywords), make_task(task).outcome_scale
    for factor in (1, 100, 0.01, 2.5):
        played = as_played(dataset(times(table, factor), task, "sim-", **keywords))
        assert played.outcome_scale == pytest.approx(usual * factor, rel=1e-6)


def test_amounts_beyond_their_range_stop_the_analysis():
    keywords = {"initial_income": {"range": [100, 900]}}
    table = trials(HIGH, keep=("win", "loss", "income", "investment"), **keywords)
    assert as_played(dataset(table, HIGH, **keywords)).outcome_scale == 1
    with pytest.raises(InputError, match="outside the range"):
        as_played(dataset(times(table, 100), HIGH, **keywords))


def test_with_no_task_different_units_stop_the_analysis_and_rare_losses_do_not():
    table = trials(IOWA, 5)
    cautious = table[(table["person"] == 0) & (table["loss"] == 0) & (table["win"] == 50)]
    assert as_played(dataset(joined(table, cautious), "")).outcome_scale == 100
    with pytest.raises(InputError, match="different units: those of 'p10'"):
        as_played(dataset(joined(table, table, times(table, 100)), ""))


@pytest.mark.parametrize("case", CASES)
def test_people_in_different_units_stop_the_analysis(case):
    task, keywords, _ = CASES[case]
    table = trials(task, people=5, **keywords)
    mixed = dataset(joined(table, table, times(table, 100)), task)
    with pytest.raises(InputError, match=r"different units: those of 'p1\d' .* outcome_scale="):
        as_played(mixed)
    assert as_played(mixed, need_scale=False).measured_by[0]


@pytest.mark.parametrize("task", ["", IOWA, MATCHING, RESTLESS, REVERSAL])
def test_outcomes_that_are_all_zero_have_no_scale(task):
    table = times(trials(task or IOWA, people=2, trials=20), 0)
    with pytest.raises(InputError, match=r"cannot be told.*outcome_scale="):
        as_played(dataset(table, task))


def test_with_no_task_the_largest_win_is_the_scale():
    played = as_played(dataset(times(trials(REVERSAL, trials=30), 5), "", initial_expectancy=0.5))
    assert (played.outcome_scale, played.initial_expectancy) == (5, 0.5)
    assert set(played.reasons) == {"no task was named"}
    assert played.max_total.tolist() == [150] * 12


def test_data_with_no_outcomes_is_still_measured():
    played = as_played(dataset(trials(MATCHING, keep=(), trials=30), MATCHING), need_scale=False)
    assert played.tasks[0] is None
    assert played.measured_by[0].horizon == 30
    table = trials(HIGH, keep=("income", "investment"), initial_income=584)
    assert as_played(dataset(table, HIGH), need_scale=False).measured_by[0].outcome_scale == 2


def test_decks_in_each_persons_own_order():
    table = trials(IOWA, keep=("win", "loss", "deck_order"), permute_decks=True)
    played = as_played(dataset(table, IOWA))
    assert_replays(played, table, range(12))
    for task, (_, own) in zip(played.tasks, table.groupby("person"), strict=True):
        games = {name: own[[name]].to_numpy() for name in ("action", "win", "loss")}
        assert task.measures[0](games).ravel().tolist() == list(np.where(own.win == 50, 100, -100))


def test_net_outcomes_are_enough_to_recognise_a_table():
    table = times(trials(IOWA, payoffs="shuffled"), 10)
    table = table.assign(net=table.pop("win") - table.pop("loss"))
    played = as_played(dataset(table, IOWA))
    assert played.outcome_scale == 1000
    assert played.task_sentences == ["Everyone played the shuffled table."]


UNKNOWN_DECKS = {
    deck: {"win": 100 - 10 * n, "loss": [0] * (3 + n) + [120, 480] + [0] * (8 - n)}
    for n, deck in enumerate("ABCD")
}


def test_an_unknown_table_is_rebuilt():
    table = trials(IOWA, payoffs=UNKNOWN_DECKS, permute_decks=True)
    assert_replays(as_played(dataset(table, IOWA)), table, range(12))


def test_an_unknown_shuffled_table_is_rebuilt_from_everyones_cards():
    played = as_played(dataset(trials(IOWA, 40, payoffs=UNKNOWN_DECKS, shuffle=True), IOWA))
    assert played.task_sentences[0].endswith("recorded cards, shuffled.")
    wins, losses = np.array(played.tasks[0].decks).mean(axis=2).T
    assert wins.tolist() == [100, 90, 80, 70]
    assert losses == pytest.approx([600 / 13] * 4, abs=6)


def test_too_few_cards_of_an_unknown_table_leave_a_reason():
    played = as_played(dataset(trials(IOWA, 1, payoffs=UNKNOWN_DECKS, trials=30), IOWA))
    assert played.tasks == [None]
    assert "fewer than 10" in played.reasons[0]
    assert played.measured_by[0].horizon == 30


def test_each_person_has_their_own_schedule_and_length():
    mars = trials(MATCHING, 2, schedule="farming-on-mars", trials=100)
    table = joined(mars, trials(MATCHING, 2, schedule="montague1996", trials=300, window=20))
    played = as_played(dataset(table, MATCHING))
    assert_replays(played, table, range(4))
    assert played.max_total == pytest.approx([100, 100, 262.2, 262.2])


def test_rewards_in_whole_points_with_the_buttons_swapped():
    table = trials(MATCHING, schedule="rising-optimum")
    table = table.assign(action=1 - table["action"], win=(100 * table["win"]).round())
    played = as_played(dataset(table, MATCHING))
    assert played.outcome_scale == 100
    assert played.task_sentences == [
        "Everyone played the rising-optimum schedule, with the buttons swapped."
    ]


def test_an_unknown_schedule_is_rebuilt_with_its_window():
    own = {"A": [[0, 3], [0.4, 9], [1, 2]], "B": [[0, 1], [1, 7]]}
    table = trials(MATCHING, schedule=own, window=15)
    played = as_played(dataset(table, MATCHING))
    assert (played.outcome_scale, played.tasks[0].window) == (9, 15)
    assert_replays(played, table)


def test_rewards_by_chance_are_no_schedule():
    played = as_played(dataset(trials(REVERSAL), MATCHING))
    assert played.tasks == [None] * 12
    assert played.max_total.tolist() == [160] * 12


@pytest.mark.parametrize("delay", [0, 2])
def test_the_landslide_condition_comes_from_the_damage(delay):
    table = trials("ILS/LandslideTradeoff-v0", 30, feedback_delay=delay)
    task = as_played(dataset(table, HIGH, feedback_delay=delay)).tasks[0]
    assert task == make_task("ILS/LandslideTradeoff-v0", feedback_delay=delay)


@pytest.mark.parametrize("factor", [1, 10])
def test_the_landslide_scale_from_rounded_net_or_hidden_outcomes(factor):
    table = trials(HIGH, 20)
    net = table.assign(net=table["win"] - table["loss"]).drop(columns=["win", "loss"])
    never = {"feedback_delay": "never"}
    for own, keywords in [(table.round(), {}), (net, {}), (trials(HIGH, 20, **never), never)]:
        played = as_played(dataset(times(own, factor), HIGH, **keywords))
        assert played.outcome_scale == pytest.approx(factor, rel=1e-4 if "win" in own else 1e-9)
        assert played.task_sentences == ["Everyone played the task as it was named."]


def test_a_schedule_is_recognised_though_trials_were_dropped():
    table = trials(MATCHING, schedule="rising-optimum").sample(frac=0.97, random_state=0)
    played = as_played(dataset(table.sort_index(), MATCHING))
    assert played.task_sentences == ["Everyone played the rising-optimum schedule."]


def test_other_landslide_rules_leave_a_reason():
    played = as_played(dataset(trials(HIGH, injury_loss=0.45), HIGH))
    assert played.outcome_scale == 1
    assert all("do not follow" in reason for reason in played.reasons)


def test_arms_with_different_incomes_share_a_scale():
    table = joined(trials(HIGH, 8), trials(HIGH, 4, initial_income=1000))
    data = dataset(table, HIGH)
    data.people.loc[8:, "task_settings"] = '{"initial_income": 1000}'
    played = as_played(data)
    assert played.outcome_scale == 1
    assert not any(played.reasons)


def test_a_shared_table_of_payoffs_is_rebuilt_from_the_chosen_arms():
    payoffs = np.random.default_rng(0).integers(1, 101, (80, 4)).tolist()
    table = trials(RESTLESS, 40, payoffs=payoffs)
    assert_replays(as_played(dataset(table, RESTLESS)), table)


def test_another_walk_leaves_a_reason():
    played = as_played(dataset(trials(RESTLESS, noise_sd=12), RESTLESS))
    assert played.tasks == [None] * 12


def test_other_chances_and_reversals_are_estimated():
    table = trials(REVERSAL, 30, probabilities=[0.7, 0.3], reverse_every=25, penalty=0.5)
    task = as_played(dataset(table, REVERSAL)).tasks[0]
    assert (task.reverse_every, task.penalty) == (25, 0.5)
    assert task.probabilities == pytest.approx([0.7, 0.3], abs=0.03)


def test_reversals_at_each_persons_own_times_leave_a_reason():
    played = as_played(dataset(trials(REVERSAL, 30, reverse_every={"range": [10, 50]}), REVERSAL))
    assert played.tasks == played.measured_by == [None] * 30


def test_games_and_missed_trials():
    table = trials(REVERSAL, 40, trials=20, reverse_every=None).sample(frac=0.95, random_state=0)
    table = table.sort_index().assign(game=lambda t: t.person % 10, person=lambda t: t.person // 10)
    played = as_played(dataset(table, REVERSAL, reverse_every=None))
    assert played.tasks == [make_task(REVERSAL, trials=20, reverse_every=None)] * 4


def test_a_mistyped_trial_number_is_refused_at_once():
    table = trials(IOWA, 1, trials=3).assign(game_trial=[1, 2, 10**8], file="a.csv", line=[2, 3, 4])
    with pytest.raises(InputError, match=r"a\.csv, line 4: .* at most 100,000"):
        as_played(dataset(table, IOWA))


def test_a_users_task(tmp_path):
    (tmp_path / "coin.py").write_text(COIN)
    coin = f"{tmp_path}/coin.py:Coin"
    table = trials(coin)
    played = as_played(dataset(times(table[table["game_trial"] <= 30], 10), coin))
    assert played.outcome_scale == 10
    assert replayed(played.tasks[0], [0, 0]) == [10, 10]
    assert "more or less" in as_played(dataset(trials(coin, chance=0.8), coin)).reasons[0]
    longer = pd.concat([table, table.assign(game_trial=table["game_trial"] + 50)])
    assert "always has 50 trials" in as_played(dataset(longer, coin)).reasons[0]


def test_a_users_task_whose_largest_amount_nobody_met(tmp_path):
    (tmp_path / "coin.py").write_text(COIN)
    coin = f"{tmp_path}/coin.py:Coin"
    table = trials(coin).assign(action=0, win=2.5)
    assert as_played(dataset(table, coin)).outcome_scale == 2.5


def test_a_users_task_that_pays_any_amount(tmp_path):
    (tmp_path / "any.py").write_text(COIN.replace("(luck[0] < self.chance)", "luck[0]"))
    name = f"{tmp_path}/any.py:Coin"
    table = trials(name)
    for factor in (1, 100, 0.01, 2.5):
        played = as_played(dataset(times(table, factor), name))
        assert played.outcome_scale == factor
        assert not any(played.reasons)
    with pytest.raises(InputError, match=r"cannot be told.*outcome_scale="):
        as_played(dataset(times(table, 7), name))


@pytest.mark.parametrize("factor", [1, 0.01])
def test_all_617_iowa_players_get_their_own_decks(shared, factor):
    raw = pd.read_csv(shared / "data" / "igt617.csv")
    table = pd.DataFrame(
        {"person": pd.factorize(raw["participant"])[0], "game_trial": raw["trial"]}
    ).assign(action=raw["deck"].map("ABCD".index), win=raw["win"], loss=-raw["loss"])
    table = times(table, factor)
    played = as_played(dataset(table, IOWA))
    assert played.outcome_scale == 100 * factor
    assert not any(played.reasons)
    schemes = raw.groupby("participant", sort=False)["payoffs"].first().to_numpy()
    assert [task.is_shuffled for task in played.tasks] == list(schemes == "shuffled")
    assert_replays(played, table, np.flatnonzero(schemes != "shuffled")[::6])
    assert [task.horizon for task in played.tasks] == table.groupby("person").size().tolist()


@pytest.mark.parametrize("with_other_arms", [False, True])
def test_the_restless_players_get_their_three_tables(shared, with_other_arms):
    raw = pd.read_csv(shared / "data" / "bahrami2020.csv")
    raw = raw.assign(game_trial=raw.groupby("user").cumcount() + 1)
    every_arm = [f"reward_{arm}" for arm in range(1, 5)]
    true_tables = raw[every_arm].to_numpy().reshape(965, 150, 4)
    raw = raw.dropna(subset="choice")
    table = pd.DataFrame({"person": raw["user"] - 1, "game_trial": raw["game_trial"]})
    table = table.assign(action=raw["choice"].astype(int) - 1, win=raw["reward"], loss=0.0)
    if with_other_arms:
        table[[f"payoff_{arm}" for arm in range(1, 5)]] = raw[every_arm]
    played = as_played(dataset(table, RESTLESS))
    assert played.outcome_scale == 100
    agreement = [
        np.mean(task.payoffs == own) for task, own in zip(played.tasks, true_tables, strict=True)
    ]
    assert min(agreement) > (0.999 if with_other_arms else 0.9)
