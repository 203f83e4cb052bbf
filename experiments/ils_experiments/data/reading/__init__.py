"""`ils read`: people's trials, from the files that labs have.

`sources` turns files into `sheets` of strings, one for each header. `parts` gives their columns
roles. Their trials make one table, which `roster` sorts into people, sessions and games. `doubts`
asks whether it all makes sense, and `run` makes the Dataset.
"""

from ils_experiments.data.reading.run import read, read_dataset
from ils_experiments.data.reading.sources import Source

__all__ = ["Source", "read", "read_dataset"]
