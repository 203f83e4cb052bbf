"""The policy API of cognitive agents."""

import pickle
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from hypothesis import given
from hypothesis import strategies as st

import ils_agents
from ils_agents import Context, cohort
from ils_agents.likelihood import Choices, log_probabilities
from ils_gym import InputError, make_task

LANDSLIDE, MATCHING, IOWA = "ILS/LandslideHigh-v0", "ILS/Matching-v0", "ILS/IowaGambling-v0"
SHORT = {LANDSLIDE: {"rounds": 14}, MATCHING: {"trials": 14}, IOWA: {"trials": 14}}
SUITED = [(t, name) for t in SHORT for name in ils_agents.model_names(Context.of(make_task(t)))]


def step(env, agent, observation):
    action = agent.act(observation)
    observation, *outcome = env.step(action)
    agent.update(action, *outcome)
    return action, observation, *outcome


@pytest.mark.parametrize(("task", "name"), SUITED)
@given(seed=st.integers(0, 2**32))
def test_the_likelihood_gives_the_probabilities_that_were_played(task, name, seed):
    model, rng = ils_agents.model_class(name), np.random.default_rng(seed)
    values = {key: rng.uniform(p.low, p.high, 3) for key, p in model.parameters.items()}
    env = gym.make_vec(task, 3, **SHORT[task])
    agent = ils_agents.make(name, env, **values)
    observation, _ = env.reset(seed=seed)
    agent.reset(seed=seed)
    rows = []
    for _ in range(14):
        chances = agent.probabilities(observation)
        action, observation, *_, info = step(env, agent, observation)
        rows.append((action, info["win"], info["loss"], chances[range(3), action]))
    action, win, loss, played = map(np.array, zip(*rows, strict=True))

    fitted = model(agent.context, (1, 3), **values)
    log_p = np.array(list(log_probabilities(fitted, Choices(action, win, loss, np.full(3, 14)))))
    assert np.exp(log_p[:, 0]) == pytest.approx(played, rel=1e-9)


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("name", ["ev", "ibl", "orl"])
@pytest.mark.parametrize("env_id", [IOWA, "FrozenLake-v1", "CartPole-v1"])
def test_each_copy_learns_as_a_single_agent_does(env_id, name, mode):
    """Episodes end at different times: by themselves in others' envs, and by a mask in ours."""
    if env_id == IOWA:
        env = gym.make_vec(IOWA, 3, autoreset_mode=mode, trials=9)
    else:
        env = gym.make_vec(env_id, 3, "sync", {"autoreset_mode": mode})
    crowd = ils_agents.make(name, env)
    alone = [ils_agents.make(name, gym.make(env_id)) for _ in range(3)]
    observation, _ = env.reset(seed=0)
    crowd.reset(seed=0)
    idle = np.zeros(3, bool)
    for trial in range(60):
        expected = np.array([agent.probabilities(None) for agent in alone])
        assert crowd.probabilities(observation) == pytest.approx(expected)
        action, observation, reward, terminated, truncated, info = step(env, crowd, observation)
        ended = terminated | truncated
        for i in np.flatnonzero(~idle):
            source = info["final_info"] if "final_info" in info and ended[i] else info
            own = {key: source[key][i] for key in ("win", "loss") if key in source}
            alone[i].update(action[i], reward[i], terminated[i], truncated[i], own)
        idle = ended & (mode is AutoresetMode.NEXT_STEP)
        if mode is AutoresetMode.DISABLED and ended.any():
            env.reset(options={"reset_mask": ended})
        if trial == 3:
            env.reset(options={"reset_mask": np.array([True, False, False])})
            crowd.reset(mask=np.array([True, False, False]))
            alone[0].reset()
            idle[0] = False


def test_on_another_env_the_reward_is_split_by_sign():
    env = gym.make("CartPole-v1")
    env.action_space = gym.spaces.Discrete(2, start=-1)
    agent = ils_agents.make("ev", env, loss_weight=0.25, learning_rate=1)
    agent.update(-1, 4.0, False, False, {})
    agent.update(0, -4.0, False, False, {})
    assert agent.state["expectancy"][:, 0].tolist() == [3, -1]
    assert {agent.act(None) for _ in range(200)} == {-1, 0}


@pytest.mark.parametrize(
    ("task", "expected"), [(LANDSLIDE, [125, 50]), (MATCHING, [100, 0]), (IOWA, [1, 0])]
)
@pytest.mark.parametrize("mode", [None, "sync"])
def test_the_task_supplies_outcome_scale_and_starting_expectancy(task, expected, mode):
    agent = ils_agents.make("q-learning", gym.make_vec(task, 1, mode), learning_rate=0.5)
    agent.update([0], [0.0], [False], [False], {"win": [300.0], "loss": [100.0]})
    assert agent.state["expectancy"][:2, 0].tolist() == expected


def test_one_seed_gives_one_result_and_an_agent_pickles():
    def actions(seed):
        env = gym.make(IOWA)
        agent = ils_agents.make("pvl", env)
        observation, _ = env.reset(seed=seed)
        agent.reset(seed=seed)
        agent = pickle.loads(pickle.dumps(agent))
        return [step(env, agent, observation)[0] for _ in range(50)]

    assert actions(2**63) == actions(2**63) != actions(1)


@pytest.mark.parametrize(("task", "name"), [pair for pair in SUITED if pair[1] != "random"])
def test_predict_reads_from_observations_what_update_reads_from_info(task, name):
    env = gym.make_vec(task, 4, autoreset_mode="SameStep", **SHORT[task])
    agent = ils_agents.make(name, env)
    observation, _ = env.reset(seed=0)
    agent.reset(seed=0)
    state = None
    for _ in range(30):
        greedy, state = agent.predict(observation, state, deterministic=True)
        chances = agent.probabilities(observation)
        assert chances[range(4), greedy] == pytest.approx(chances.max(axis=1), abs=1e-4)
        observation = step(env, agent, observation)[1]


def test_predict_refuses_what_it_cannot_read():
    env = gym.make(IOWA)
    agent = ils_agents.make("pvl", env)
    first, _ = env.reset(seed=0)
    assert agent.predict(first)[0].shape == ()
    with pytest.raises(InputError, match="pass back its state"):
        agent.predict(env.step(0)[0])
    normalised = gym.wrappers.NormalizeObservation(env)
    with pytest.raises(InputError, match="normalised"):
        _, state = agent.predict(normalised.reset()[0])
        agent.predict(normalised.step(1)[0], state)
    stacked = gym.wrappers.FrameStackObservation(env, 2)
    for other in (normalised, stacked, gym.make("CartPole-v1")):
        with pytest.raises(InputError, match=r"Use act\(\) and update\(\)"):
            ils_agents.make("pvl", other).predict(other.reset()[0])


def test_candidates_in_a_cohort_share_their_luck():
    task = make_task(LANDSLIDE)
    rise = np.array([[1.0], [0.0], [1.0]])
    model = ils_agents.model_class("reactive")(Context.of(task), (3, 50), rise=rise)
    wealth = list(cohort.play(task, model, seed=0))[-1]["wealth"]
    assert wealth[0].tolist() == wealth[2].tolist() != wealth[1].tolist()


@pytest.mark.parametrize(
    ("name", "task", "keywords", "message"),
    [
        ("pvl3", IOWA, {}, "pvl2"),
        ("pvl", IOWA, {"recency": 1}, "shape, loss_aversion, retention, consistency"),
        ("pvl", IOWA, {"shape": 1.1}, "from 0 to 1"),
        ("pvl", IOWA, {"shape": float("nan")}, "from 0 to 1"),
        ("pvl", IOWA, {"shape": "big"}, "from 0 to 1"),
        ("pvl", IOWA, {"shape": [0.1, 0.2]}, "one for each of 1"),
        ("pvl", IOWA, {"outcome_scale": 0}, "outcome_scale"),
        ("leaky-risk", LANDSLIDE, {}, "exactly two actions. These do: random, ev"),
        ("leaky-risk", "CartPole-v1", {"cumulative_weight": 0.5}, "max_total"),
        ("reactive", IOWA, {}, "ordered"),
        ("pvl", "Pendulum-v1", {}, "Discrete"),
    ],
)
def test_bad_input_names_the_valid_choices(name, task, keywords, message):
    with pytest.raises(InputError, match=message):
        ils_agents.make(name, gym.make(task), **keywords)


@pytest.mark.parametrize(
    ("action", "reward", "message"),
    [(2, 1, "Discrete"), (-1, 1, "Discrete"), (0, -1, "negative"), (0, np.nan, "finite")],
)
def test_update_refuses_bad_steps(action, reward, message):
    agent = ils_agents.make("leaky-risk", gym.make("CartPole-v1"), max_total=500)
    with pytest.raises(InputError, match=message):
        agent.update(action, reward, False, False, {})


def test_importing_agents_loads_no_heavy_library():
    code = "import sys, ils_agents; print({'torch', 'pandas', 'matplotlib'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_the_autoreset_wrappers_empty_step_is_no_trial():
    env = gym.wrappers.Autoreset(gym.make(LANDSLIDE, rounds=2))
    agent = ils_agents.make("q-learning", env)
    observation, _ = env.reset(seed=0)
    for _ in range(3):
        step(env, agent, observation)
    assert (agent.state["expectancy"] == 50).all()


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_a_list_of_infos_teaches_the_same_as_a_dict(mode):
    envs = [gym.make_vec(IOWA, 3, trials=10, autoreset_mode=mode) for _ in range(2)]
    envs[1] = gym.wrappers.vector.DictInfoToList(envs[1])
    learned = []
    for env in envs:
        agent = ils_agents.make("pvl2", env)
        observation, _ = env.reset(seed=0)
        agent.reset(seed=0)
        for _ in range(18):
            step(env, agent, observation)
        learned.append(agent.state["expectancy"])
    assert learned[0].any() and np.array_equal(*learned)


def test_a_parameter_may_share_its_name_with_a_setting():
    class Optimist(ils_agents.model_class("q-learning")):
        initial_expectancy = ils_agents.Parameter(0, 5, 1)

        def initial_state(self):
            return {"expectancy": self.per_action(self.initial_expectancy)}

    agent = ils_agents.make(Optimist, gym.make(IOWA), initial_expectancy=3)
    assert (agent.state["expectancy"] == 3).all()


class Conformist(ils_agents.model_class("random")):
    """Takes the bin that holds the norm."""

    def initial_state(self):
        return {"norm": self.per_person(0)}

    def see_cues(self, state, cues):
        return {"norm": self.per_person(cues["norm"])}

    def logits(self, state, t):
        return np.where(self.actions == np.floor(10 * state["norm"]), 0, -np.inf)


def test_an_envs_cues_reach_a_model_before_it_chooses():
    keywords, expected = {"rounds": 3, "norm": [0.85, 0.1, 0.55]}, [8, 1, 5]
    for env in (gym.make(LANDSLIDE, **keywords), gym.make_vec(LANDSLIDE, 2, **keywords)):
        agent, (observation, _), memory = ils_agents.make(Conformist, env), env.reset(seed=0), None
        for wanted in expected:
            predicted, memory = agent.predict(observation, memory)
            action, observation, *_ = step(env, agent, observation)
            assert np.all(action == wanted) and np.all(predicted == wanted)
    task = make_task(LANDSLIDE, **keywords)
    steps = cohort.play(task, Conformist(Context.of(task), (1,)), 0)
    assert [trial["action"].item() for trial in steps] == expected
    with pytest.raises(InputError, match="needs the cue 'norm'"):
        ils_agents.make(Conformist, gym.make(LANDSLIDE)).act(None)
