"""Several fits that go in rounds, run side by side so that their calls share the workers."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import replace
from typing import Any, TypeAlias, TypeVar

from ils_experiments.jobs.parallel import Workers

T = TypeVar("T")
# Yields a note on its progress and a round of (function, *arguments), and is sent their results.
Work: TypeAlias = Generator[tuple[str, list[tuple[Any, ...]]], list[Any], T]


def run_together(fits: Sequence[Work[T]], workers: Workers) -> list[T]:
    answers: dict[int, Any] = dict.fromkeys(range(len(fits)))
    results, quiet = {}, replace(workers, quiet=True)
    with workers.progress("Sampling", bar_format="{desc} [{elapsed}]") as bar:
        while True:
            asked = {}
            for index, answer in answers.items():
                try:
                    asked[index] = fits[index].send(answer)
                except StopIteration as finished:
                    results[index] = finished.value
            if not asked:
                return [results[index] for index in range(len(fits))]
            notes, calls = zip(*asked.values(), strict=True)
            more = f" (and {len(notes) - 1} more)" if notes[1:] else ""
            bar.set_description_str(notes[0] + more, refresh=False)
            bar.update()
            found = iter(quiet.map(_call, [call for own in calls for call in own], ""))
            answers = {i: [next(found) for _ in own] for i, own in zip(asked, calls, strict=True)}


def _call(function: Callable[..., T], *arguments: Any) -> T:
    return function(*arguments)
