"""Bayesian optimization from inside a Python loop."""

from __future__ import annotations

import csv
import io
import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from bayesq._command import call, to_json


@dataclass(frozen=True)
class Trial:
    """Settings to try."""

    number: int
    params: dict[str, Any]


class Study:
    """A study in a folder, whose trials the caller runs.

    params and the other keys are those of a job of kind bo. A study that the folder already has needs none.
    """

    def __init__(self, folder: str | os.PathLike[str], params: Mapping[str, Any] | None = None, **keys: Any) -> None:
        self.folder = os.fspath(folder)
        self._job = to_json({"kind": "bo", "params": dict(params or {}), **keys}) if params or keys else ""

    def ask(self) -> Trial:
        """Propose the next trial."""
        return self.ask_many(1)[0]

    def ask_many(self, count: int) -> list[Trial]:
        """Propose trials to run side by side."""
        _, asked = call(["bo", "ask", f"--count={count}", *["--job=-"] * bool(self._job)], [self.folder], self._job)
        return [Trial(trial["trial"], trial["params"]) for trial in asked]

    def tell(
        self,
        trial: Trial | int,
        value: float | None = None,
        *,
        failed: bool = False,
        step: float | None = None,
        metrics: Mapping[str, object] | None = None,
    ) -> str:
        """Report a trial's result or, with step, its progress. Return its state, which is "stopped" if it should be ended.

        A value that is not finite fails the trial, as it does when a command prints it.
        """
        if value is not None and not math.isfinite(value):
            value, step, failed = None, None, True
        flags = ["bo", "tell", *["--failed"] * failed]
        flags += [f"--{name}={float(number)!r}" for name, number in {"value": value, "step": step}.items() if number is not None]
        flags += [f"--metric={_list_item(f'{name}={metric}')}" for name, metric in (metrics or {}).items()]
        _, told = call(flags, [self.folder, str(trial.number if isinstance(trial, Trial) else trial)])
        return str(told[0]["state"])

    def best(self) -> Any:
        """Return what `bayesq bo best` gives: a dict with "trial", "value" and "params" or, for several objectives, the front."""
        return call(["bo", "best"], [self.folder])[1]

    def trials(self) -> list[dict[str, Any]]:
        """Return a record of each trial, as pandas.DataFrame takes them."""
        return list(call(["bo", "trials"], [self.folder])[1])


def _list_item(text: str) -> str:
    """Quote text for a flag whose value is a line of CSV."""
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow([text])
    return line.getvalue()
