"""Who each row of a Sample is: their group, participant, session and covariates."""

from collections.abc import Sequence
from typing import Self

import numpy as np


class Layout:
    """Groups, participants and sessions count from 0. Session 0 is the baseline."""

    def __init__(
        self,
        group: np.ndarray,
        participant: np.ndarray | None = None,
        session: np.ndarray | None = None,
        covariates: np.ndarray | None = None,
        covariate_names: Sequence[str] = (),
    ) -> None:
        rows = len(group)
        self.group = np.asarray(group, int)
        self.participant = np.arange(rows) if participant is None else np.asarray(participant, int)
        self.session = np.zeros(rows, int) if session is None else np.asarray(session, int)
        self.covariates = np.zeros((rows, 0)) if covariates is None else np.asarray(covariates)
        self.covariate_names = tuple(covariate_names)
        self.groups, self.participants, self.sessions = (
            int(numbers.max()) + 1 for numbers in (self.group, self.participant, self.session)
        )

    def take(self, rows: np.ndarray) -> Self:
        """These rows. Participants are numbered afresh; groups and sessions keep their numbers."""
        participant = np.unique(self.participant[rows], return_inverse=True)[1]
        rest = self.session[rows], self.covariates[rows], self.covariate_names
        layout = type(self)(self.group[rows], participant, *rest)
        layout.groups, layout.sessions = self.groups, self.sessions
        return layout
