"""`ils read`: people's trials, from the files that labs have.

`sources` finds the `sheets`, `parts` gives each one a meaning, and `trials` puts them together.
"""

from ils_experiments.data.reading.trials import Trials, read, read_dataset, read_trials

__all__ = ["Trials", "read", "read_dataset", "read_trials"]
