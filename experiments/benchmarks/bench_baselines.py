"""Our VecEnv and PPO settings beside Stable-Baselines3's defaults, and `ils train`."""

import time
from contextlib import suppress

import numpy as np
import torch
from measure import Row, command_row, side_by_side
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.logger import Logger

import ils_experiments
from ils_agents.baselines.learning import learn
from ils_agents.baselines.settings import settings_for
from ils_agents.baselines.vec_env import TaskVecEnv
from ils_experiments.evaluation.cases import cases_of
from ils_experiments.evaluation.scoring import Exam

HIGH, MATCHING = "ILS/LandslideHigh-v0", "ILS/Matching-v0"
TRADEOFF = "ILS/LandslideTradeoff-v0"
TARGET_SCORE = 0.97
PEER_SECONDS = 20  # or six times ours, if that is longer
PEER_COPIES = 8  # more steps a second than make_vec_env's default of one


class FinishedError(Exception):
    pass


class Race:
    """Times training until the score reaches the target. The clock stops during scoring."""

    def __init__(self, exam, scale, limit=np.inf):
        self.exam, self.scale, self.limit = exam, scale, limit
        self.seconds = self.scored_at = self.score = 0.0
        self.resumed = time.perf_counter()

    def check(self, policy):
        self.seconds += time.perf_counter() - self.resumed
        if self.seconds > 1.1 * self.scored_at:
            self.scored_at = self.seconds
            self.score = self.scale.summarise([self.returns(policy)])["score"]
        if self.score >= TARGET_SCORE or self.seconds > self.limit:
            raise FinishedError
        self.resumed = time.perf_counter()

    def returns(self, policy):
        env, returns = self.exam.env(), 0.0
        observations, _ = env.reset(seed=self.exam.seed)
        for _ in range(env.task.horizon):
            observations, rewards, *_ = env.step(policy.predict(observations)[0])
            returns = returns + rewards
        return returns


def time_to_score(case):
    exam = Exam.of(case, 100_000 // case.task.horizon, seed=0)
    scale = exam.scale()
    ours = Race(exam, scale)
    with suppress(FinishedError):
        learn("ppo", case.task, settings_for("ppo", case.task, {}), 0, case.label, ours.check)

    theirs = Race(exam, scale, limit=max(PEER_SECONDS, 6 * ours.seconds))
    model = PPO("MlpPolicy", make_vec_env(case.id, PEER_COPIES, env_kwargs=case.settings), seed=0)
    model.set_logger(Logger(None, []))
    with suppress(FinishedError):
        while True:
            theirs.check(model.learn(1, reset_num_timesteps=False))  # one rollout and update
    ratio, reached = theirs.seconds / ours.seconds, theirs.score >= TARGET_SCORE
    return Row(
        f"PPO to score {TARGET_SCORE}, {case.title}",
        f"{ours.score:.3f} in {ours.seconds:.1f} s; SB3's defaults {theirs.score:.3f} in "
        f"{theirs.seconds:.1f} s: {'' if reached else 'over '}{ratio:.1f}×",
        "5×",
        ours.score >= TARGET_SCORE and ratio >= 5,
    )


def vec_env_speed(case, copies):
    steps, actions = case.task.horizon, np.ones(copies, int)

    def episode(env):
        env.reset()
        return lambda: [env.step(actions)[1] for _ in range(steps)]

    ours, theirs = side_by_side(
        episode(TaskVecEnv(case.id, copies, **case.settings)),
        episode(make_vec_env(case.id, copies, env_kwargs=case.settings)),
        repeats=3,
    )
    rates = (f"{steps * copies / seconds / 1e3:,.0f} k steps/s" for seconds in (ours, theirs))
    result = f"{'; make_vec_env '.join(rates)}: {theirs / ours:.1f}×"
    target = ("5×", theirs / ours >= 5) if copies == 512 else ()
    return Row(f"VecEnv, {copies} copies, {case.title}", result, *target)


def run():
    torch.set_num_threads(1)
    untuned = (MATCHING, {"schedule": "rising-optimum", "window": 13, "trials": 170})
    cases = cases_of([HIGH, MATCHING, untuned], {})
    for case in cases:
        yield from (vec_env_speed(case, copies) for copies in (16, 512))

    # The first optimiser that torch builds imports much more, which neither side should pay for.
    torch.optim.Adam([torch.zeros(1)])
    yield from map(time_to_score, cases)

    start = time.perf_counter()
    wealth = 1 + ils_experiments.train(TRADEOFF, "ppo")["mean_return"][0]
    result = f"wealth {wealth:.3f} in {time.perf_counter() - start:.1f} s"
    yield Row("train(), trade-off condition", result, "0.865", wealth >= 0.865)
    yield command_row("ils train, trade-off condition", "train", TRADEOFF, "ppo", within=120)
