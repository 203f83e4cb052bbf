"""`ils read`: people's trials, from the files that labs have.

`sources` turns files into `sheets` of strings, `parts` gives their columns a meaning, `roster`
sorts the rows, `doubts` asks whether it all makes sense, and `run` makes the Dataset.
"""

from ils_experiments.data.dataset import Dataset as Trials
from ils_experiments.data.reading.run import read, read_dataset
from ils_experiments.data.reading.sources import Source

read_trials = read_dataset

__all__ = ["Source", "Trials", "read", "read_dataset", "read_trials"]
