"""What players read and type: amounts, instructions, feedback, and the Text wrapper."""

import pickle

import gymnasium as gym
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given
from hypothesis import strategies as st

from ils_gym import InputError, make_task
from ils_gym.words import figure, share_of
from ils_gym.wrappers import Text

HIGH, IOWA = "ILS/LandslideHigh-v0", "ILS/IowaGambling-v0"


@pytest.mark.parametrize(
    ("income", "typed", "share"),
    [
        (292, "73", 0.25),
        (292, " 36,5 ", 0.125),
        (292, "36.50", 0.125),
        (2, ",5", 0.25),
        (2, "0,125", 0.0625),
        (6000, "1 500", 0.25),
        (6, "1.500", 0.25),
        (212.868, "212.87", 1),
        (191.5812, "191,58", 1),
        (0, "0", 0),
    ],
)
def test_amounts_as_people_type_them(income, typed, share):
    assert share_of(income, typed) == share


@pytest.mark.parametrize(
    "typed", ["", "abc", "-1", "292.01", "nan", "inf", "1e2", "1.2.3", "50%", "1 5"]
)
def test_a_wrong_amount_is_told_the_range(typed):
    with pytest.raises(InputError, match="from 0 to 292"):
        share_of(292, typed)


@pytest.mark.parametrize("typed", ["1,500", "1.500"])
def test_a_mark_that_may_group_thousands_is_not_guessed(typed):
    with pytest.raises(InputError, match=r"1500 or 1\.5\.$"):
        share_of(6000, typed)


@given(st.floats(1e-9, 1e18))
def test_the_income_as_shown_means_all_of_it(income):
    assert share_of(income, figure(income)) == 1


def started(id, **keywords):
    env = Text(gym.make(id, **keywords))
    return env, env.reset(seed=0)[0]


def test_the_landslide_instructions_give_the_stakes():
    keywords = {"initial_income": 75, "initial_property": 900, "rounds": 12, "injury_loss": 0.35}
    text = " ".join(make_task(HIGH, **keywords).instructions())
    for words in ("worth 900", "starts at 75", "12 rounds", "by 35%", "Investing lowers it"):
        assert words in text
    assert "lowers it:" not in " ".join(make_task(HIGH, mitigation=0).instructions())


def test_every_task_is_played_to_the_end_in_words(short_task):
    env = Text(short_task.single())
    text, _ = env.reset(seed=0)
    rules = env.unwrapped.rules
    assert text.startswith("\n\n".join(rules.instructions()))
    for trial in range(1, rules.horizon + 1):
        assert f"{trial} of {rules.horizon}." in text
        text, _, terminated, _, info = env.step("1" if rules.invests else "b")
        assert info["usable"]
        assert text in env.observation_space
    assert terminated
    assert text.endswith("The game is over.")
    with pytest.raises(gym.error.ResetNeeded):
        env.step("nonsense")


@pytest.mark.filterwarnings("ignore:.*different from the unwrapped")
def test_gymnasium_checks_it():
    check_env(started(IOWA)[0], skip_render_check=True)


@pytest.mark.parametrize("reply", ["C", " c\n", "Deck C.", '"C"', "**C**"])
def test_replies_that_mean_a_deck(reply):
    text, reward, _, _, info = started(IOWA)[0].step(reply)
    assert text.startswith("Deck C: you won 50.")
    assert (reward, info["action"]) == (0.5, 2)


@pytest.mark.parametrize("continuous", [False, True])
@pytest.mark.parametrize("amount", [0, 120, 146, 292])
def test_an_amount_is_invested_exactly(amount, continuous):
    env = pickle.loads(pickle.dumps(started(HIGH, continuous=continuous)[0]))
    assert env.step(str(amount))[-1]["investment"] == pytest.approx(amount)


@given(st.sampled_from([HIGH, IOWA]), st.sampled_from(["", "A or B", "E", "293", "a lot", "-5"]))
def test_an_unusable_reply_costs_no_trial_and_no_luck(id, reply):
    (env, _), (twin, _), good = started(id), started(id), "100" if id == HIGH else "A"
    text, *rest = env.step(reply)
    assert rest == [0.0, False, False, {"usable": False}]
    assert text.startswith(("Type an amount", "Choose one of"))
    assert env.step(good) == twin.step(good)


def test_hidden_damage_stays_out_of_the_text():
    env, _ = started(HIGH, feedback_delay="never")
    texts, *_, infos = zip(*(env.step("0") for _ in range(30)), strict=True)
    assert any(info["property_damage"] for info in infos)
    assert not any(word in "".join(texts) for word in ("damage", "injured", "killed", "lost"))


def test_the_norm_is_told_before_each_choice():
    env, text = started(HIGH, norm=[0.8, 0.25])
    assert "Other people invested 80%" in text
    assert "Other people invested 25%" in env.step("0")[0]


def test_other_envs_and_replies_are_refused():
    with pytest.raises(InputError, match="single env of an ils-gym task"):
        Text(gym.make("CartPole-v1"))
    with pytest.raises(InputError, match="A reply is text"):
        started(IOWA)[0].step(2)
