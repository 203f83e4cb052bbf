"""The network's five folds on the 965 players of the restless bandit."""

from bench_network import five_folds
from real_people import RESTLESS


def run():
    return five_folds(RESTLESS)
