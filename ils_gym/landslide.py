"""The Interactive Landslide Simulator (Chaturvedi and Dutt 2021)."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces

from ils_gym import checks
from ils_gym.measures import Games, Measure
from ils_gym.task import Named, Step, Task, Value, Values, anyone, by_copy, copied, happens, uniform
from ils_gym.words import figure, percent, share_of

MAX_DELAY = 1000

# The paper gives neither table. Both come from the authors' public web tool.
# fmt: off
RAIN = (
    0.088411, 0.062823, 0.064422, 0.059965, 0.218549, 0.674991,
    0.878744, 0.332772, 0.043983, 0.024852, 0.032376, 0.084888,
)
SUSCEPTIBILITY_QUANTILES = (
    (0.00, 0.0000), (0.05, 0.3274), (0.10, 0.3389), (0.15, 0.3523), (0.20, 0.3644), (0.25, 0.3783),
    (0.30, 0.3902), (0.35, 0.4039), (0.40, 0.4149), (0.45, 0.4340), (0.50, 0.4487), (0.55, 0.4683),
    (0.60, 0.4907), (0.65, 0.5141), (0.70, 0.5408), (0.75, 0.5585), (0.80, 0.5877), (0.85, 0.7959),
    (0.90, 0.8967), (0.95, 0.9532), (0.99, 1.0000),
)
# fmt: on


def _interpolated(x: np.ndarray, xs: np.ndarray, ys: np.ndarray) -> np.ndarray:
    """`np.interp`, whose binary search is slow where x is random and the points are few."""
    if x.size < 1000 or not 1 < len(xs) <= 50:
        return np.asarray(np.interp(x, xs, ys))
    x = x.clip(xs[0], xs[-1])
    below = (xs[1:, None] <= x.ravel()).view(np.uint8).sum(axis=0, dtype=np.uint8)
    below = below.astype(int).reshape(x.shape)
    slopes = np.append(np.diff(ys) / np.diff(xs), 0)
    return np.asarray(slopes.take(below) * (x - xs.take(below)) + ys.take(below))


@dataclass(kw_only=True)
class Landslide(Task):
    """Each round, invest part of your income to make a landslide less likely.

    Action: bin k invests a share drawn evenly from k / bins to (k + 1) / bins. With
    `continuous=True` the action is the share itself.
    Observation: the share of rounds played, then `features`, each scaled to 0..1.
    Reward: the change in wealth, divided by the initial property.
    End: terminated after `rounds` rounds.
    The defaults are the paper's medium-damage condition.

    With `feedback_delay`, damage strikes at once and reaches the player later. The observation,
    the reward, and `win` and `loss` in the info follow what has been shown. The rest of the info
    is the truth. The last reward settles all that is still hidden, so an episode's return is its
    true change in wealth, as it is with prompt feedback.
    """

    rounds: int = 30
    initial_income: float = 292.0  # B
    initial_property: float = 20_000_000.0  # V
    bins: int = 10
    continuous: bool = False
    mitigation: float = 0.84  # M
    human_weight: float = 0.7  # We
    rain: float | Sequence[float] = RAIN  # P(R) by round, repeating
    susceptibility: float | Sequence[Sequence[float]] = SUSCEPTIBILITY_QUANTILES  # P(S)
    p_property: float = 0.165  # the chance of each damage, given a landslide
    p_injury: float = 0.50
    p_fatality: float = 0.05
    property_loss: float = 0.5  # the share of property, or of income, that each damage takes
    injury_loss: float = 0.1
    fatality_loss: float = 0.2
    feedback_delay: int | str = 0  # rounds until damage is shown, or "never"
    norm: float | Sequence[float] | None = None  # what others invest, by round, repeating
    initial_expectancy: float = 50.0

    draws = 5
    ordered_actions = True
    invests = True
    damage_kinds = ("property_damage", "injury", "fatality")
    blocks_are_pauses = True
    return_meaning = "the change in wealth, as a share of the initial property"
    binary_wins = False
    length_keyword = "rounds"
    trial_name = "Round"
    # The three graphs of the original tool: Figure 1 of the paper.
    graphs: ClassVar[dict[str, str]] = {
        "p_landslide": "landslide probability",
        "not_invested": "income not invested",
        "property": "property",
    }

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.check_whole("rounds", self.rounds, 1, checks.MAX_TRIALS)
        checks.check_whole("bins", self.bins, 2, 1000)
        checks.check_flag("continuous", self.continuous)
        if self.feedback_delay != "never":
            checks.check_whole('feedback_delay, unless "never",', self.feedback_delay, 0, MAX_DELAY)
        self._norms = None if self.norm is None else checks.as_numbers("norm", self.norm, 0, 1)
        for name in ("initial_income", "initial_property"):
            setattr(self, name, checks.as_amount(name, getattr(self, name)))
        chances = ("mitigation", "human_weight", "p_property", "p_injury", "p_fatality")
        for name in (*chances, "property_loss", "injury_loss", "fatality_loss"):
            setattr(self, name, checks.as_number(name, getattr(self, name), 0, 1))
        self._quantiles = None
        if isinstance(self.susceptibility, Real | checks.Drawn):
            self.susceptibility = checks.as_number("susceptibility", self.susceptibility, 0, 1)
        else:
            self._quantiles = checks.as_points("susceptibility", self.susceptibility, high=1)
        self._rain = checks.as_numbers("rain", self.rain, 0, 1)
        self._bin_width = 1.0 if self.continuous else 1 / int(self.bins)
        self._whole = 1.0  # the vector env makes float attributes arrays, which are faster to use
        self._effect = -self.human_weight * self.mitigation  # of the ratio on the chance
        injury, fatality = self.injury_loss, self.fatality_loss
        self.income_at_stake = np.array(
            np.broadcast_arrays(0, injury, fatality, injury + (1 - injury) * fatality)
        )

    @property
    def horizon(self) -> int:
        return int(self.rounds)

    @property
    def action_labels(self) -> tuple[str, ...]:
        return tuple(map(str, range(self.bins)))

    def action_space(self) -> spaces.Space[Any]:
        return spaces.Box(0, 1, (1,), np.float32) if self.continuous else super().action_space()

    @property
    def features(self) -> dict[str, float]:
        return {
            "action": 1 if self.continuous else self.bins - 1,
            "win": self.initial_income,
            "loss": self.initial_property + self.initial_income,
            "landslide": 1,
            "p_landslide": 1,
            "investment_ratio": 1,
            "income": self.initial_income,
            "property": self.initial_property,
            "not_invested": self.rounds * self.initial_income,
        } | dict.fromkeys(self.cues, 1)

    @property
    def cues(self) -> tuple[str, ...]:
        return () if self._norms is None else ("norm",)

    def scheduled_cues(self, trial: np.ndarray) -> dict[str, np.ndarray]:
        if self._norms is None:
            return {}
        return {"norm": by_copy(self._norms, np.asarray(trial) % len(self._norms))}

    @property
    def harms(self) -> dict[str, float]:
        """The share of the income that each kind of harm takes."""
        return {"injury": self.injury_loss, "fatality": self.fatality_loss}

    def readout(self, seen: dict[str, Value]) -> dict[str, Value]:
        income_lost = self.initial_income - seen["income"]
        wealth = seen["property"] + seen["not_invested"] - income_lost
        return super().readout(seen) | {"wealth": wealth}

    def bin_of(self, share: Value) -> Value:
        """The action that an invested share of income counts as."""
        return np.minimum(self.bins - 1, np.floor(self.bins * share + 1e-9)).astype(int)

    def aimed(self, share: float, luck: Values) -> tuple[int, Values]:
        """The bin and the luck that invest exactly this share."""
        action = int(self.bin_of(share))
        return action, (share * self.bins - action, *luck[1:])

    def site(self, draw: np.ndarray) -> np.ndarray:
        if self._quantiles is None:
            return np.full(draw.shape, self.susceptibility)
        return _interpolated(uniform(draw), *self._quantiles)

    def luck(self, draws: list[np.ndarray], trial: np.ndarray, site: np.ndarray) -> Values:
        within_bin, landslide_draw, property_draw, injury_draw, fatality_draw = draws
        # Eq. 10 with P(I) = 1, which is the chance for someone who has invested nothing.
        p_unprotected = (
            (1 - self.human_weight) * by_copy(self._rain, trial % len(self._rain)) * site
        )
        p_unprotected += self.human_weight
        injures = happens(injury_draw, self.p_injury)
        kills = happens(fatality_draw, self.p_fatality)
        harms = injures.view(np.uint8) + kills.view(np.uint8) + kills.view(np.uint8)
        luck: Values = (
            np.zeros(within_bin.shape) if self.continuous else uniform(within_bin),
            uniform(landslide_draw),
            p_unprotected,
            happens(property_draw, self.p_property),
            injures,
            kills,
            by_copy(self.income_at_stake, harms),
        )
        if self.feedback_delay:
            is_last = np.empty(within_bin.shape, bool)
            luck += (np.equal(trial, self.rounds - 1, out=is_last),)
        for cue in self.scheduled_cues(trial + 1).values():
            luck += (np.broadcast_to(cue, within_bin.shape),)
        return luck

    def start(self) -> tuple[Values, Values]:
        income, estate = self.initial_income, self.initial_property
        seen: Values = (0, 0.0, 0.0, False, 0.0, 0.0, income, estate, 0.0)
        if self._norms is not None:
            seen += (self._norms.item(0) if self._norms.ndim == 1 else self._norms[0],)
        shown: Values = ()
        if self.feedback_delay:
            waiting = 1 if self.feedback_delay == "never" else int(self.feedback_delay)
            shown = (((0.0, income, estate),) * waiting, income, 0.0)
        return (income, estate, 0.0, 0.0, 0.0, shown), seen

    def step(self, state: Values, action: Value, luck: Values) -> Step:
        income, estate, invested, earned, gained, shown = state
        within_bin, draw, p_unprotected, damages, injures, kills, income_share = luck[:7]

        # New values are updated in place where they can be, which spares memory a pass.
        share = action + within_bin
        share *= self._bin_width
        investment = income * share
        invested = invested + investment
        earned = earned + income
        ratio = invested / earned
        p_landslide = self._effect * ratio
        p_landslide += p_unprotected  # Eq. 10 and 11
        landslide = draw <= p_landslide

        property_damage = landslide & damages
        estate_lost = property_damage * self.property_loss
        estate_lost *= estate
        income_lost = income_share * landslide
        income_lost *= income
        win = income - investment  # Eq. 12
        loss = estate_lost + income_lost  # Eq. 13
        next_income = income - income_lost
        next_estate = estate - estate_lost
        net = win - loss
        gained = gained + net

        if not shown:
            seen_income, seen_estate, kept = next_income, next_estate, earned - invested
        else:  # each round's damage waits in a queue, and the player goes by what has left it
            reports, seen_income, kept = shown
            win = self._whole - share
            win *= seen_income
            kept = kept + win
            # The queue stays in the state, so the info gets copies of what is in it.
            if self.feedback_delay == "never":
                loss, (_, seen_income, seen_estate) = loss - loss, reports[0]
            else:
                reports += ((loss, next_income, next_estate),)
                (loss, seen_income, seen_estate), reports = reports[0], reports[1:]
            shown, income, net = (reports, seen_income, kept), copied(income), win - loss
            if anyone(is_last := luck[7]):
                lost = self.initial_property - seen_estate + (self.initial_income - seen_income)
                net = net + is_last * (gained - (kept - lost))

        net /= self.initial_property
        seen: Values = (
            action,
            win,
            loss,
            landslide,
            p_landslide,
            ratio,
            seen_income,
            seen_estate,
            kept,
        )
        info = {
            "win": win,
            "loss": loss,
            "income": income,
            "investment": investment,
            "investment_ratio": ratio,
            "p_landslide": p_landslide,
            "landslide": landslide,
            "property_damage": property_damage,
            "injury": landslide & injures,
            "fatality": landslide & kills,
            "property": copied(next_estate),
            "wealth": self.initial_property + gained,
        }
        return (
            (next_income, next_estate, invested, earned, gained, shown),
            seen if self._norms is None else (*seen, luck[-1]),
            net,
            info,
        )

    @property
    def training_hints(self) -> dict[str, float]:
        hints: dict[str, float] = {}
        if self.rounds * self.initial_income > self.initial_property / 10:
            hints["effort"] = 3  # the best policy turns on when to stop, which is slow to place
        if self.rounds > 40:
            hints["gamma"] = 0.97  # so little property lasts that the final return hardly varies
        return hints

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
        return np.asarray(unprotected + self._effect * ratio)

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

    def instructions(self) -> list[str]:
        chance = "The chance of a landslide depends on the rain and on the ground."
        if self._effect:
            chance += (
                " Investing lowers it: the larger the share of all your income so far that you "
                "have invested, the lower the chance."
            )
        paragraphs = [
            f"You own property worth {figure(self.initial_property)} in the hills, where "
            f"landslides happen. In each of {self.horizon} rounds you receive an income, which "
            f"starts at {figure(self.initial_income)}. You decide how much of it to invest in "
            "protection, such as drains and retaining walls, and you keep the rest.",
            chance,
            f"A landslide can damage your property, which takes {percent(self.property_loss)} of "
            f"its value. It can also cause an injury, which lowers your income by "
            f"{percent(self.injury_loss)} from then on, or a death, which lowers it by "
            f"{percent(self.fatality_loss)}.",
        ]
        if self.feedback_delay == "never":
            paragraphs.append(
                "You will see whether a landslide happened, but not what damage it did."
            )
        elif self.feedback_delay:
            rounds = "round" if self.feedback_delay == 1 else "rounds"
            paragraphs.append(
                "You will see at once whether a landslide happened. Its damage is reported "
                f"{self.feedback_delay} {rounds} later."
            )
        if self.cues:
            paragraphs.append("Before each choice, you will be told what other people invested.")
        paragraphs.append(
            "Your total wealth starts as the value of your property. It grows by the income that "
            "you keep, and shrinks by your losses. Try to end with as much as you can."
        )
        return paragraphs

    def status(self, seen: Named) -> dict[str, str]:
        return {
            "Income per round": figure(seen["income"]),
            "Income not invested": figure(seen["not_invested"]),
            "Property": figure(seen["property"]),
            "Total wealth": figure(self.readout(dict(seen))["wealth"]),
        }

    def question(self, seen: Named) -> str:
        question = f"How much do you invest, from 0 to {figure(seen['income'])}?"
        if not self.cues:
            return question
        return f"Other people invested {percent(seen['norm'])} of their income. {question}"

    def feedback(self, seen: Named, info: Named) -> list[str]:
        played = seen["trial"]
        share = info["investment"] / info["income"] if info["income"] else 0
        lines = [
            f"{'A landslide struck' if seen['landslide'] else 'No landslide'} in round {played}.",
            f"You invested {percent(share)} of your income, and kept {figure(seen['win'])}.",
            f"The chance of a landslide in that round was {seen['p_landslide']:.0%}.",
        ]
        if self.feedback_delay:  # the info's damages are still hidden
            if seen["loss"]:
                lines.append(
                    f"The damage from round {played - self.feedback_delay} is now known: "
                    f"you lost {figure(seen['loss'])}."
                )
            return lines
        worth = figure(seen["property"])
        damages = {
            "property_damage": f"Your property was damaged, and is now worth {worth}.",
            "injury": "Someone was injured, which lowers your income.",
            "fatality": "Someone was killed, which lowers your income.",
        }
        if done := [damages[kind] for kind in self.damages_shown(seen, info)]:
            return [*lines, *done, f"You lost {figure(seen['loss'])}."]
        return [*lines, "It did no damage."] if seen["landslide"] else lines

    def damages_shown(self, seen: Named, info: Named) -> list[str]:
        return [] if self.feedback_delay else super().damages_shown(seen, info)

    def action_for(self, reply: str, seen: Named) -> float:
        share = share_of(seen["income"], reply)
        return share if self.continuous else int(self.bin_of(share))
