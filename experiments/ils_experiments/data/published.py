"""The published human figures. Neither study's raw data is public."""

from typing import Any, NamedTuple

# Chaturvedi and Dutt (2021).
LANDSLIDE_TASKS = {
    "low": "ILS/LandslideLow-v0",
    "medium": "ILS/LandslideMedium-v0",
    "high": "ILS/LandslideHigh-v0",
}
LANDSLIDE_PEOPLE = {"low": 20, "medium": 30, "high": 23}
LANDSLIDE_MEAN_RATIO = {"low": 0.38, "high": 0.67}  # over rounds and people; none for medium
# The paper gives no SD. This pooled one follows from its F(1, 41) = 17.16 for low against high.
LANDSLIDE_SD = (0.67 - 0.38) / (17.16 * (1 / 20 + 1 / 23)) ** 0.5
LANDSLIDE_MODELS = ("ev", "ev-pu", "pvl", "pvl2")

# By matching schedule: the lowest and highest published share of A, and whose share it is.
MATCHING_SHARE_OF_A = {
    "montague1996": (0.30, 0.41, "the model of Montague, Dayan and Sejnowski (1996)"),
    "rising-optimum": (0.33, 0.59, "people, by group, in Otto et al. (2010)"),
    "farming-on-mars": (0.61, 0.61, "people (SD 0.14, n = 9) in Gureckis and Love (2009)"),
}
MATCHING_SD = 0.14  # Gureckis and Love's, which also stands in for Otto et al.'s

# Belogolova and Daitch. Each case's decay, personal risk and cumulative weight.
MATCHING_TASK = "ILS/Matching-v0"
MATCHING_CASES = {
    "I": (1.0, 0.0, 0.0),
    "II": (1.0, 0.25, 0.0),
    "III": (1.0, 0.5, 0.0),
    "IV": (1.0, 0.75, 0.0),
    "V": (1.0, 1.0, 0.0),
    "VI": (1.0, 0.0, 0.25),
    "VII": (1.0, 0.0, 0.5),
    "VIII": (1.0, 0.0, 0.75),
    "IX": (1.0, 0.0, 1.0),
    "X": (2.0, 0.0, 0.0),
    "XI": (0.5, 0.0, 0.0),
}

IOWA_TASK = "ILS/IowaGambling-v0"
# The tasks of `ils compare`, unless others are named.
DEFAULT_COMPARISON = (*LANDSLIDE_TASKS.values(), MATCHING_TASK, IOWA_TASK)


class Published(NamedTuple):
    """What a study reports of people who played a task with any of these settings."""

    task: str
    settings: tuple[dict[str, Any], ...]
    measure: str
    low: float  # their mean, or the lowest and highest of several groups' means
    high: float
    sd: float
    who: str
    reference: str


PUBLISHED = (
    *(
        Published(
            LANDSLIDE_TASKS[condition],
            ({}, {"continuous": True}),
            "investment_ratio",
            mean,
            mean,
            LANDSLIDE_SD,
            f"the {LANDSLIDE_PEOPLE[condition]} people of Chaturvedi and Dutt (2021)",
            "Chaturvedi, P. and Dutt, V. (2021). Understanding human decision making in an "
            "interactive landslide simulator tool via reinforcement learning. Frontiers in "
            "Psychology.",
        )
        for condition, mean in LANDSLIDE_MEAN_RATIO.items()
    ),
    Published(
        MATCHING_TASK,
        ({"schedule": "rising-optimum"},),
        "share_A",
        *MATCHING_SHARE_OF_A["rising-optimum"][:2],
        MATCHING_SD,
        "the groups of people in Otto et al. (2010)",
        "Otto et al. (2010).",
    ),
    Published(
        MATCHING_TASK,
        ({"schedule": "farming-on-mars"},),
        "share_A",
        *MATCHING_SHARE_OF_A["farming-on-mars"][:2],
        MATCHING_SD,
        "the 9 people of Gureckis and Love (2009)",
        "Gureckis and Love (2009).",
    ),
)


class OpenStudy(NamedTuple):
    """An open data set, whose people stand for a task with any of these settings."""

    name: str  # in `ils data`
    task: str
    settings: tuple[dict[str, Any], ...]
    who: str


OPEN_STUDIES = (
    OpenStudy(
        "iowa617",
        IOWA_TASK,
        ({}, {"payoffs": "shuffled"}),
        "the 617 people in Steingroever et al. (2015)",
    ),
    OpenStudy(
        "restless965",
        "ILS/RestlessBandit-v0",
        ({},),
        "the 965 people of Bahrami and Navajas (2020)",
    ),
)
