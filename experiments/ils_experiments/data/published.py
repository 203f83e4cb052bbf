"""The published human figures. Neither study's raw data is public."""

# Chaturvedi and Dutt (2021).
LANDSLIDE_TASKS = {
    "low": "ILS/LandslideLow-v0",
    "medium": "ILS/LandslideMedium-v0",
    "high": "ILS/LandslideHigh-v0",
}
LANDSLIDE_PEOPLE = {"low": 20, "medium": 30, "high": 23}
LANDSLIDE_MEAN_RATIO = {"low": 0.38, "high": 0.67}  # over rounds and people; none for medium
LANDSLIDE_MODELS = ("ev", "ev-pu", "pvl", "pvl2")

# The value of a trial table's `condition` column, for each landslide task.
CONDITION_TASKS = LANDSLIDE_TASKS | {"tradeoff": "ILS/LandslideTradeoff-v0"}
TASK_CONDITIONS = {task: condition for condition, task in CONDITION_TASKS.items()}

# By matching schedule: the lowest and highest published share of A, and whose share it is.
MATCHING_SHARE_OF_A = {
    "montague1996": (0.30, 0.41, "the model of Montague, Dayan and Sejnowski (1996)"),
    "rising-optimum": (0.33, 0.59, "people, by group, in Otto et al. (2010)"),
    "farming-on-mars": (0.61, 0.61, "people (SD 0.14, n = 9) in Gureckis and Love (2009)"),
}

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
