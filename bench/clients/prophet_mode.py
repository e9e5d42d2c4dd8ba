"""Fit Prophet to simulated series with its own executable and with bayesq's, and fail if bayesq's log density is lower.

    CMDSTAN=FOLDER python bench/clients/prophet_mode.py

FOLDER is one that `bayesq cmdstan` has written.
"""

import logging
import shutil
import sys
import tempfile
from importlib.resources import files

import cmdstanpy
import numpy as np
import pandas as pd
from prophet import Prophet

# Prophet asks for Newton's method under 100 days, and else for L-BFGS.
SERIES = [
    (60, "linear", "additive"),
    (90, "logistic", "multiplicative"),
    (400, "linear", "additive"),
    (800, "logistic", "additive"),
    (1500, "linear", "multiplicative"),
]


def simulate(days: int) -> pd.DataFrame:
    t = np.arange(days)
    trend = 10 + 0.02 * t + 0.04 * np.maximum(t - 0.4 * days, 0) - 0.05 * np.maximum(t - 0.7 * days, 0)
    y = trend + np.sin(2 * np.pi * t / 7) + 2 * np.sin(2 * np.pi * t / 365) + np.random.default_rng(days).normal(0, 0.5, days)
    return pd.DataFrame({"ds": pd.date_range("2020-01-01", periods=days), "y": y, "cap": 1.3 * y.max()})


def log_density(days: int, growth: str, seasons: str, executable: cmdstanpy.CmdStanModel | None) -> float:
    model = Prophet(growth=growth, seasonality_mode=seasons)
    model.stan_backend.model = executable or model.stan_backend.model
    return float(model.fit(simulate(days), seed=1, sig_figs=12).params["lp__"].item())


def main() -> None:
    logging.getLogger("cmdstanpy").disabled = True
    with tempfile.TemporaryDirectory() as folder:
        ours = cmdstanpy.CmdStanModel(stan_file=shutil.copy(str(files("prophet") / "stan_model" / "prophet.stan"), folder))
        if "bayesq_version" not in ours.exe_info():
            sys.exit("CMDSTAN must name the folder of `bayesq cmdstan`")
        gains = []
        for series in SERIES:
            theirs, found = log_density(*series, None), log_density(*series, ours)
            gains.append(found - theirs)
            print(*series, f"CmdStan {theirs:.4f}, bayesq {found:.4f}", "pass" if found >= theirs else "FAIL")
    sys.exit(min(gains) < 0)


if __name__ == "__main__":
    main()
