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
                 normalized_params_of_running_trials: np.ndarray | None = None, **rest: Any) -> None:
        if normalized_params_of_running_trials is not None:
            running = torch.from_numpy(normalized_params_of_running_trials)
            with torch.no_grad():
                believed, _ = gpr.posterior(running)
            gpr.append_running_data(running, believed)
            threshold = max(threshold, float(believed.max()))
        super().__init__(gpr, search_space, threshold, **rest)


def distribution(param: Json) -> BaseDistribution:
    if param["Type"] == "choice":
        return CategoricalDistribution(range(len(param["Values"])))
    if param["Type"] == "int":
        return IntDistribution(int(param["Low"]), int(param["High"]), log=param["Log"], step=int(param["Step"]) or 1)
    return FloatDistribution(param["Low"], param["High"], log=param["Log"], step=param["Step"] or None)


class Peer:
    def start(self, space: list[Json], method: str, seed: int = 0) -> Json:
        sampler = {"optuna-gp": optuna.samplers.GPSampler, "optuna-tpe": optuna.samplers.TPESampler}[method]
        self.study = optuna.create_study(sampler=sampler(seed=seed))
        self.space = {param["Name"]: distribution(param) for param in space}
        return {}

    def ask(self) -> Json:
        before = time.process_time()
        trial = self.study.ask(self.space)
        seconds = time.process_time() - before
        return {"number": trial.number + 1, "point": [trial.params[name] for name in self.space], "seconds": seconds}

    def tell(self, number: int, value: float | None = None) -> Json:
        state = optuna.trial.TrialState.FAIL if value is None else optuna.trial.TrialState.COMPLETE
        self.study.tell(number - 1, value, state)
        return {}

    def add(self, point: list[float], value: float) -> Json:
        params = dict(zip(self.space, point))
        self.study.add_trial(optuna.create_trial(params=params, distributions=self.space, value=value))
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
