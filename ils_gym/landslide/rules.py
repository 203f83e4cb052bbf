"""The rules of the landslide task. Equations have their numbers in Chaturvedi and Dutt (2021)."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from gymnasium import spaces

from ils_gym import checks
from ils_gym.task import Step, Task
from ils_gym.values import Value, Values, anyone, by_copy, happens, interpolated, uniform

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


@dataclass(kw_only=True)
class Rules(Task):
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
    length_keyword = "rounds"
    return_meaning = "the change in wealth, as a share of the initial property"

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
        self._protection = self.human_weight * self.mitigation
        injury, fatality = self.injury_loss, self.fatality_loss
        self.income_at_stake = np.array(
            np.broadcast_arrays(0, injury, fatality, injury + (1 - injury) * fatality)
        )

    def site(self, draw: np.ndarray) -> np.ndarray:
        if self._quantiles is None:
            return np.full(draw.shape, self.susceptibility)
        return interpolated(uniform(draw), *self._quantiles)

    def luck(self, draws: list[np.ndarray], trial: np.ndarray, site: np.ndarray) -> Values:
        within_bin, landslide_draw, property_draw, injury_draw, fatality_draw = draws
        # Eq. 10 with P(I) = 1, which is the chance for someone who has invested nothing.
        rain = by_copy(self._rain, trial % len(self._rain))
        p_unprotected = (1 - self.human_weight) * rain * site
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
        late: Values = ()  # see `_shown_late`
        if self.feedback_delay:
            waiting = 1 if self.feedback_delay == "never" else int(self.feedback_delay)
            late = (((0.0, income, estate),) * waiting, income, 0.0)
        return (income, estate, 0.0, 0.0, 0.0, late), seen

    def step(self, state: Values, action: Value, luck: Values) -> Step:
        income, estate, invested, earned, gained, late = state
        within_bin, draw, p_unprotected, damages, injures, kills, income_share = luck[:7]

        share = action + within_bin
        share *= self._bin_width  # in place, which spares memory a pass
        investment = income * share
        invested = invested + investment
        earned = earned + income
        ratio = invested / earned
        p_landslide = p_unprotected - self._protection * ratio  # Eq. 10 and 11
        landslide = draw <= p_landslide

        property_damage = landslide & damages
        estate_lost = estate * self.property_loss * property_damage
        income_lost = income * income_share * landslide
        win = income - investment  # Eq. 12
        loss = estate_lost + income_lost  # Eq. 13
        next_income = income - income_lost
        next_estate = estate - estate_lost
        net = win - loss
        gained = gained + net

        if late:
            report = (loss, next_income, next_estate)
            late, win, loss, net, holdings = self._shown_late(late, share, report, gained, luck[7])
            seen_income, seen_estate, kept = holdings
            income = +income  # a copy, since it is still in a report, and so in the state
        else:
            seen_income, seen_estate, kept = next_income, next_estate, earned - invested
        net /= self.initial_property  # the reward
        seen = (action, win, loss, landslide, p_landslide, ratio, seen_income, seen_estate, kept)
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
            "property": +next_estate,  # a copy
            "wealth": self.initial_property + gained,
        }
        return (
            (next_income, next_estate, invested, earned, gained, late),
            seen if self._norms is None else (*seen, luck[-1]),
            net,
            info,
        )

    def _shown_late(
        self, late: Values, share: Value, report: Values, gained: Value, is_last: Value
    ) -> Values:
        """Each round's report of damage waits in a queue, and the player goes by what has left it.

        Returns the next `late`, then the win, loss, net and holdings as the player knows them.
        """
        reports, income, kept = late
        win = self._whole - share
        win *= income
        kept = kept + win
        if self.feedback_delay == "never":
            loss, (_, income, estate) = report[0] - report[0], reports[0]
        else:
            (loss, income, estate), reports = reports[0], reports[1:] + (report,)  # noqa: RUF005
        net = win - loss
        if anyone(is_last):  # the last reward settles all that is still hidden
            lost = self.initial_property - estate + (self.initial_income - income)
            net = net + is_last * (gained - (kept - lost))
        return (reports, income, kept), win, loss, net, (income, estate, kept)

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

    def bin_of(self, share: Value) -> Value:
        """The action that an invested share of income counts as."""
        return np.minimum(self.bins - 1, np.floor(self.bins * share + 1e-9)).astype(int)

    def aimed(self, share: float, luck: Values) -> tuple[int, Values]:
        """The bin and the luck that invest exactly this share."""
        action = int(self.bin_of(share))
        return action, (share * self.bins - action, *luck[1:])

    @property
    def training_hints(self) -> dict[str, float]:
        hints: dict[str, float] = {}
        if self.rounds * self.initial_income > self.initial_property / 10:
            hints["effort"] = 3  # the best policy turns on when to stop, which is slow to place
        if self.rounds > 40:
            hints["gamma"] = 0.97  # so little property lasts that the final return hardly varies
        return hints
