"""Fits a model to each group of a table with cmdstanpy, and prints the CPU time of the loop as JSON."""

import json
import logging
import os
import sys
import tempfile

import cmdstanpy
import pandas as pd


def cpu_seconds() -> float:
    return sum(os.times()[:4])


def main(model_path: str, table_path: str) -> None:
    logging.disable(logging.WARNING)
    model = cmdstanpy.CmdStanModel(stan_file=model_path)
    began = cpu_seconds()
    sampling = 0.0
    passed = 0
    means: dict[str, float] = {}
    for group, rows in pd.read_csv(table_path).groupby("group"):
        data = {"J": len(rows), "y": rows["y"].tolist(), "sigma": rows["sigma"].tolist()}
        with tempfile.TemporaryDirectory() as folder:
            before = cpu_seconds()
            fit = model.sample(data, seed=1, show_progress=False, output_dir=folder)
            sampling += cpu_seconds() - before
            summary = fit.summary()
            passed += int(summary["R_hat"].max() <= 1.01 and fit.method_variables()["divergent__"].sum() <= 4)
            means[str(group)] = float(summary.loc["mu", "Mean"])
    json.dump({"cpu": cpu_seconds() - began, "sampling": sampling, "passed": passed, "means": means}, sys.stdout)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2])
