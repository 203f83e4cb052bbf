"""`ils read`: people's trials, from the files that labs have.

`sources` turns files into `sheets` of strings, `parts` gives their columns a meaning, `roster`
sorts the rows, `doubts` asks whether it all makes sense, and `run` makes the Dataset.
"""

from ils_experiments.data.reading.run import read, read_dataset
from ils_experiments.data.reading.sources import Source

__all__ = ["Source", "read", "read_dataset"]
