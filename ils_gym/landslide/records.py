"""What people's recorded rounds show of their investments, income and property."""

import numpy as np

from ils_gym import checks
from ils_gym.landslide.rules import Rules
from ils_gym.measures import Games, Measure
from ils_gym.values import Value


class Records(Rules):
    blocks_are_pauses = True
    binary_wins = False

    @property
    def harms(self) -> dict[str, float]:
        """The share of the income that each kind of harm takes."""
        return {"injury": self.injury_loss, "fatality": self.fatality_loss}

    def own_measures(self) -> tuple[Measure, ...]:
        meaning = "All that has been invested so far, as a share of all income so far."
        return (Measure("investment_ratio", "Investment ratio", meaning, self._investment_ratio),)

    def _investment_ratio(self, games: Games, choice: np.ndarray) -> np.ndarray:
        action = games["action"]
        income = self.holdings(games["loss"])[0][:-1]
        share = 1 - games["win"] / np.maximum(income, checks.MIN_AMOUNT)
        if action.dtype.kind == "f" and self.continuous:
            share = action
        else:  # the bin's centre stands in where the win does not fit the bin
            centre = (action + 0.5) / self.bins
            share = np.where(np.abs(share - centre) <= 0.51 / self.bins, share, centre)
        invested = share * income
        if "investment" in games and "income" in games:
            given = np.isfinite(games["investment"] + games["income"])
            invested = np.where(given, games["investment"], invested)
            income = np.where(given, games["income"], income)
        invested, income = (np.where(action >= 0, amount, 0) for amount in (invested, income))
        total = invested.cumsum(axis=0)
        if choice is not action:
            total += (choice + 0.5) / self.bins * income - invested
        earned = income.cumsum(axis=0)
        return np.asarray(total / np.where(earned > 0, earned, np.nan))

    def holdings(self, losses: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """From losses of (rounds, games): income and property at the start and after each round,
        and each round's damages, as 1 for injury + 2 for a fatality + 4 for property.

        Each loss is put down to the damages that come nearest to it.
        """
        income, estate = np.empty((2, len(losses) + 1, losses.shape[1]))
        income[0], estate[0] = self.initial_income, self.initial_property
        damages = np.empty(losses.shape, int)
        of_income = np.tile(self.income_at_stake, 2)
        of_estate = np.repeat([0, self.property_loss], 4)
        for played, loss in enumerate(np.nan_to_num(losses)):
            possible = np.outer(of_income, income[played]) + np.outer(of_estate, estate[played])
            damages[played] = nearest = np.abs(possible - loss).argmin(axis=0)
            income[played + 1] = income[played] * (1 - of_income[nearest])
            estate[played + 1] = estate[played] * (1 - of_estate[nearest])
        return income, estate, damages

    def usual_chance(self, ratio: np.ndarray) -> np.ndarray:
        """Each round's chance of a landslide after these investment ratios, on average ground."""
        ground = self.site(np.arange(-500, 500) * (2**63 // 501)).mean()
        rain = np.resize(self._rain, len(ratio))[:, None]
        unprotected = self.human_weight + (1 - self.human_weight) * rain * ground
        return np.asarray(unprotected - self._protection * ratio)

    def reward(self, win: Value, loss: Value) -> Value:
        return (win - loss) / self.initial_property

    def _recorded_features(self, games: Games) -> dict[str, np.ndarray]:
        income, estate, _ = self.holdings(games["loss"])
        ratio = np.nan_to_num(self._investment_ratio(games, games["action"]))
        estimates = {"landslide": games["loss"] > 0, "p_landslide": self.usual_chance(ratio)}
        return {
            **estimates,
            **games,
            **self.scheduled_cues(np.indices(ratio.shape)[0] + 1),
            "investment_ratio": ratio,
            "income": income[1:],
            "property": estate[1:],
            "not_invested": games["win"].cumsum(axis=0),
        }
