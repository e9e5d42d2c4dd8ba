"""Serves Optuna's ask and tell, one JSON request and one JSON reply a line, so that one Go driver runs both tools."""

import json
import sys
import time
import warnings
from typing import Any

import numpy as np
import optuna
import torch
from optuna._gp import acqf
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

Json = dict[str, Any]


class BelievingLogEI(acqf.LogEI):
    """Gives running trials the posterior mean. Optuna 4.8 gives them the best value, which does far worse."""

    def __init__(self, gpr: Any, search_space: Any, threshold: float,
                 normalized_params_of_running_trials: np.ndarray | None = None, *more: Any, **rest: Any) -> None:
        if normalized_params_of_running_trials is not None:
            running = torch.from_numpy(normalized_params_of_running_trials)
            with torch.no_grad():
                believed, _ = gpr.posterior(running)
            gpr.append_running_data(running, believed)
            threshold = max(threshold, float(believed.max()))
        super().__init__(gpr, search_space, threshold, None, *more, **rest)


def distribution(param: Json) -> BaseDistribution:
    if param["Type"] == "choice":
        return CategoricalDistribution(range(len(param["Values"])))
    if param["Type"] == "int":
        return IntDistribution(int(param["Low"]), int(param["High"]), log=param["Log"], step=int(param["Step"]) or 1)
    return FloatDistribution(param["Low"], param["High"], log=param["Log"], step=param["Step"] or None)


class Peer:
    def start(self, space: list[Json], method: str, seed: int = 0, objectives: int = 1, constrained: bool = False) -> Json:
        sampler = {"optuna-gp": optuna.samplers.GPSampler, "optuna-tpe": optuna.samplers.TPESampler}[method]
        constraints = (lambda trial: [trial.user_attrs["excess"]]) if constrained else None
        self.study = optuna.create_study(sampler=sampler(seed=seed, constraints_func=constraints), directions=["minimize"] * objectives)
        self.space = {param["Name"]: distribution(param) for param in space}
        self.params = {param["Name"]: param for param in space}
        # The GP draws at random any parameter that some trials lack, so it does better when it is given them all.
        self.branches = method == "optuna-tpe"
        self.running: dict[int, optuna.Trial] = {}
        return {}

    def is_active(self, name: str, chosen: Json) -> bool:
        when = (self.branches and self.params[name]["When"]) or {}
        return all(other in chosen and self.params[other]["Values"][chosen[other]] in values for other, values in when.items())

    def ask(self) -> Json:
        before = time.process_time()
        trial = self.study.ask()
        for name, values in self.space.items():
            if self.is_active(name, trial.params):
                trial._suggest(name, values)  # as ask does with the distributions that it is given
        seconds = time.process_time() - before
        self.running[trial.number + 1] = trial
        return {"number": trial.number + 1, "point": [trial.params.get(name, 0) for name in self.space], "seconds": seconds}

    def tell(self, number: int, values: list[float] | None = None, metrics: Json | None = None) -> Json:
        trial = self.running.pop(number)
        for name, value in (metrics or {}).items():
            trial.set_user_attr(name, value)
        self.study.tell(trial, values, optuna.trial.TrialState.FAIL if values is None else optuna.trial.TrialState.COMPLETE)
        return {}

    def add(self, point: list[float], values: list[float]) -> Json:
        params = dict(zip(self.space, point))
        self.study.add_trial(optuna.create_trial(params=params, distributions=self.space, values=values))
        return {}


def main() -> None:
    warnings.simplefilter("ignore")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    torch.set_num_threads(1)
    acqf.LogEI = BelievingLogEI
    peer = Peer()
    for line in sys.stdin:
        request = json.loads(line)
        print(json.dumps(getattr(peer, request.pop("op"))(**request)), flush=True)


if __name__ == "__main__":
    main()
