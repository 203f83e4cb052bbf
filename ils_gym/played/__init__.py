"""From people's recorded outcomes back to the task as they played it, and its unit of money.

`explain(task, games)` has a version for each task here, and a general one for users' tasks.
"""

from ils_gym.played import bandits, iowa, landslide, matching
from ils_gym.played.findings import Explanation, Found
from ils_gym.played.general import explain
from ils_gym.played.units import in_units

__all__ = ["Explanation", "Found", "explain", "in_units"]

explain.register(bandits.explain_restless)
explain.register(bandits.explain_reversal)
explain.register(iowa.explain)
explain.register(landslide.explain)
explain.register(matching.explain)
