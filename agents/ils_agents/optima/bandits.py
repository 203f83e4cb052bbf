"""The bandits' best policies. They know the rules, and none of an episode's luck."""

from functools import partial
from itertools import permutations

import numpy as np

from ils_agents.cognitive import CognitiveAgent
from ils_agents.model import Array, Model, State, Trial
from ils_agents.optima.general import tuned_learner
from ils_agents.optima.solution import Solution, greedy, planned
from ils_gym.bandits import RestlessBandit, ReversalLearning

_MAX_ARMS = 5  # every order of the arms is weighed


def solve_restless(task: RestlessBandit) -> Solution | None:
    if task.payoffs is not None:
        plan = np.resize(np.argmax(task.payoffs, axis=1), task.horizon)
        return Solution(planned(plan), True, "take each trial's best arm", "the table of payoffs")
    if task.varying or not task.noise_sd:
        return None
    drift = (task.drift_sd / task.noise_sd) ** 2
    walk = {"retention": task.decay, "drift": drift, "prior_variance": drift / (1 - task.decay**2)}
    return tuned_learner(task, "how the means drift, and how much exploring pays", **walk)


def solve_reversal(task: ReversalLearning) -> Solution | None:
    if task.varying or task.n_actions > _MAX_ARMS:
        return None
    orders = np.array(list(permutations(np.clip(task.probabilities, 1e-9, 1 - 1e-9))))

    def first_held_by(arm: Array, t: Array) -> Array:
        return (arm - task.reversals(np.asarray(t - 1))) % task.n_actions

    class Bayesian(Model):
        def initial_state(self) -> State:
            return {"evidence": np.zeros((len(orders), *self.batch))}

        def logits(self, state: State, t: Array) -> Array:
            belief = np.exp(state["evidence"] - state["evidence"].max(axis=0))
            arms = np.broadcast_to(first_held_by(self.actions, t), (task.n_actions, *self.batch))
            return greedy(np.take_along_axis(orders.T @ belief, arms, axis=0))

        def update(self, state: State, trial: Trial) -> State:
            chance = orders[:, first_held_by(trial.action, trial.t)]
            likelihood = np.where(trial.win > 0, chance, 1 - chance)
            return {"evidence": state["evidence"] + np.log(likelihood)}

    # Then a win on one arm says as much as a miss on the other, and exploring gains nothing.
    exact = task.n_actions == 2 and bool(np.isclose(np.sum(task.probabilities), 1))
    method = "take the arm that is likeliest to win, by Bayes' rule"
    knows = "the arms' chances and when they move on, though not which arm has which"
    return Solution(partial(CognitiveAgent, Bayesian), exact, method, knows)
