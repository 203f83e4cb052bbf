"""The report of `ils replicate matching`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ils_experiments.data.published import MATCHING_SHARE_OF_A
from ils_experiments.evaluation.samples import simulated_note
from ils_experiments.output.result import Tables
from ils_experiments.studies.matching import correlation, settling
from ils_experiments.studies.matching.cases import KEPT_RUNS, VARIANTS
from ils_experiments.studies.matching.tables import Study

if TYPE_CHECKING:
    from ils_experiments.output.report import Report

_STUDY = (
    "Belogolova, H. and Daitch, A. Modeling of user behavior in matching task based on previous "
    "reward history and personal risk factor."
)
_INTERVALS = (
    "Morey, R. D. (2008). Confidence intervals from normalized data: a correction to Cousineau "
    "(2005). Tutorials in Quantitative Methods for Psychology 4, 61-64."
)


def _played(study: Study) -> str:
    task = study.task
    own = "a schedule built from your data or settings"
    schedule = f"the schedule {task.schedule}" if isinstance(task.schedule, str) else own
    return f"{study.runs:,} times each, for {task.horizon:,} trials of {schedule}"


def findings(study: Study, made: Tables) -> Iterator[str]:
    yield (
        f"The eleven cases were played {_played(study)}. The study's own schedule is not public, "
        "so each verdict is for this one."
    )
    if study.people:
        yield from simulated_note(study.people)
    claims = made["claims"]
    parts = claims["claim"].str.extract(r"(?P<text>.*?)(?: \((?P<variant>[a-z ]+)\))?$")
    for text, rows in parts.join(claims).groupby("text", sort=False):
        verdicts = rows["verdict"] + (" (" + rows["variant"] + ")").fillna("")
        yield f"{text}: {'; '.join(verdicts)}."


def evidence(study: Study, report: "Report", made: Tables) -> None:
    from ils_experiments.studies.matching import figures  # imports Matplotlib

    success = f"A's fraction of the last {study.task.window} choices at most 0.1 or at least 0.9"
    report.heading("Claims")
    report.text(
        "A case is a setting of the study's model. Its personal risk pushes a choice away from the "
        "button that has paid more, its cumulative weight lets that risk grow with the rewards so "
        "far, and its decay sets how much more the newest rewards count. With the decay negated, "
        f"the oldest count most. A run succeeds if it ends with {success}. A claim holds if the "
        "95% intervals show its pattern by over 0.01, and is contradicted if they rule that out."
    )
    report.table(made["claims"], "The study's claims. Each verdict is from this run.")
    report.heading("Success in the eleven cases")
    figures.successes(report, made["cases"])
    report.table(made["cases"], keys=2)
    report.heading("The fraction of A by trial")
    for variant in VARIANTS:
        figures.fractions(report, study.played, variant)

    methods = (
        f"We simulated the eleven cases of Belogolova and Daitch {_played(study)}, as written and "
        f"with the decay negated. A run succeeded if it ended with {success}."
    )
    if study.people:
        correlated = (
            f"Choices were coded ±1, and each person was cross-correlated with "
            f"{min(study.runs, KEPT_RUNS)} runs of each case on the task that they played. The "
            "peak is the correlation's largest size over all lags, once averaged over runs. A mere "
            "liking for one button raises it, so the claims were judged on its excess over the "
            f"mean peak of {correlation.SHUFFLES} shuffles of the person's choices. The excess has "
            "95% intervals for comparing one case with another (Morey 2008)."
        )
        methods += f" {correlated}"
        report.heading("Your data beside the cases")
        report.text(" ".join(study.notes))
        report.text(correlated)
        report.table(correlation.summary(study.correlations), "Means over people.", keys=2)
        figures.correlations(report, study.correlations)

    report.heading("Where agents settle on three published schedules")
    published = "; ".join(f"for {name}, {row[2]}" for name, row in MATCHING_SHARE_OF_A.items())
    report.text(
        f"Each agent plays {settling.PLAYERS} times, with nothing tuned to these figures. Its "
        "settled share of A is that of the last fifth of the trials, and p10 and p90 enclose the "
        "middle 80% of players. The optimum is the steady share that pays most. The published "
        f"figures are: {published}."
    )
    figures.schedules(report, made["schedules"])
    report.table(made["schedules"], keys=2)
    report.methods(methods, [_STUDY, _INTERVALS] if study.people else [_STUDY])
