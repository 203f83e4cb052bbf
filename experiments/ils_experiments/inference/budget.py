"""How much work a hierarchical fit may do."""

from dataclasses import dataclass

from ils_gym.checks import check_whole


@dataclass(frozen=True)
class Budget:
    """Sampling stops sooner if it has converged. By default, small samples get more chains."""

    sweeps: int = 5_000
    chains: int | None = None

    def __post_init__(self) -> None:
        check_whole("sweeps", self.sweeps, 20, 10_000_000)
        if self.chains is not None:
            check_whole("chains", self.chains, 4, 256)


USUAL = Budget()
QUICK = Budget(sweeps=60, chains=4)  # for a first look; too little to converge
