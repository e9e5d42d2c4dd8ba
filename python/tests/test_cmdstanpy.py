"""Ordinary cmdstanpy code against closed forms. It passes under CmdStan too, but for the tests marked bayesq_only."""

import math
import os
import shutil
import subprocess
from pathlib import Path
from typing import Any

import cmdstanpy
import numpy as np
import pytest

import bayesq

bayesq_only = pytest.mark.skipif("REAL_CMDSTAN" in os.environ, reason="CmdStan does otherwise")

# p is beta(4, 8), and x is normal with unit variances and a correlation of 0.6.
PROGRAM = """data { int n, k; }
parameters { real<lower=0, upper=1> p; vector[2] x; }
model {
#include likelihood.stan
  x ~ multi_normal([1, -1], [[1, 0.6], [0.6, 1]]);
}
generated quantities { int again = binomial_rng(n, p); matrix[2, 2] m = [[11, 12], [21, 22]]; }"""
DATA = {"n": 10, "k": 3}


@pytest.fixture(scope="module")
def folder(tmp_path_factory: pytest.TempPathFactory) -> Path:
    cmdstanpy.set_cmdstan_path(os.environ.get("REAL_CMDSTAN") or bayesq.cmdstan_path())
    return tmp_path_factory.mktemp("models")


def compiled(folder: Path, name: str, program: str, **options: Any) -> Any:
    (folder / f"{name}.stan").write_text(program)
    return cmdstanpy.CmdStanModel(stan_file=folder / f"{name}.stan", **options)


@pytest.fixture(scope="module")
def model(folder: Path) -> Any:
    (folder / "likelihood.stan").write_text("k ~ binomial(n, p);\n")
    model = compiled(folder, "coin", PROGRAM)
    assert list(model.src_info()["parameters"]) == ["p", "x"]
    (folder / "likelihood.stan").unlink()  # the executable has its own copy
    return model


@pytest.fixture(scope="module")
def fit(model: Any) -> Any:
    return model.sample(DATA, seed=1, show_progress=False)


def assert_posterior(fit: Any, tolerance: float = 0.1) -> None:
    p, x = fit.stan_variable("p"), fit.stan_variable("x")
    assert [p.mean(), p.std()] == pytest.approx([1 / 3, 0.1307], abs=0.15 * tolerance)
    assert [*x.mean(axis=0), *np.cov(x.T).flat] == pytest.approx([1, -1, 1, 0.6, 0.6, 1], abs=1.5 * tolerance)


@bayesq_only
def test_there_is_no_compiler() -> None:
    assert not any(shutil.which(name) for name in ["g++", "c++", "clang++", "gcc", "stanc"])


def test_sample_summary_diagnose_and_from_csv(fit: Any) -> None:
    assert fit.draws().shape == (1000, 4, 15)
    assert len(set(fit.draws()[0, :, 0])) == 4
    assert_posterior(fit)
    assert (fit.stan_variable("m") == [[11, 12], [21, 22]]).all()
    summary, p = fit.summary(percentiles=[10, 50]), fit.stan_variable("p")
    assert list(summary.index) == ["lp__", "p", "x[1]", "x[2]", "again", "m[1,1]", "m[1,2]", "m[2,1]", "m[2,2]"]
    expected = [p.mean(), p.std(ddof=1), np.quantile(p, 0.1), 1.4826 * np.median(abs(p - np.median(p)))]
    assert summary.loc["p", ["Mean", "StdDev", "10%", "MAD"]].tolist() == pytest.approx(expected, rel=1e-3)
    assert "no problems detected" in fit.diagnose()
    assert np.array_equal(cmdstanpy.from_csv(fit.runset.csv_files).draws(), fit.draws())


def test_one_process_gives_exactly_the_draws_asked_for(model: Any) -> None:
    inits = [{"p": 0.1}, {"p": 0.9}]
    options = {"iter_warmup": 50, "iter_sampling": 20, "thin": 3, "save_warmup": True, "sig_figs": 3, "metric": "dense_e"}
    fit = model.sample(DATA, chains=2, chain_ids=5, seed=0, inits=inits, force_one_process_per_chain=False, show_progress=False, **options)
    assert fit.draws(inc_warmup=True).shape == (17 + 7, 2, 15)
    assert fit.inv_metric.shape == (2, 3, 3)
    assert all(float(f"{p:.3g}") == p for p in fit.stan_variable("p"))
    same = model.sample(DATA, chains=2, chain_ids=5, seed=0, inits=inits, force_one_process_per_chain=False, show_progress=False, **options)
    assert np.array_equal(same.draws(), fit.draws())


def test_a_given_metric_and_step_size_are_kept(model: Any) -> None:
    inverse = np.array([[0.4, 0, 0], [0, 1, 0.6], [0, 0.6, 1]])
    fit = model.sample(DATA, chains=2, seed=1, adapt_engaged=False, iter_warmup=20, inv_metric=inverse, step_size=0.7, show_progress=False)
    assert fit.step_size.tolist() == [0.7, 0.7]
    assert fit.inv_metric[1] == pytest.approx(inverse, abs=1e-6)
    assert_posterior(fit)


def test_fixed_param_and_generate_quantities(model: Any, fit: Any) -> None:
    fixed = model.sample(DATA, chains=1, seed=1, fixed_param=True, inits={"p": 0.8, "x": [0, 0]}, show_progress=False)
    assert fixed.stan_variable("again").mean() == pytest.approx(8, abs=0.2)
    again = model.generate_quantities({"n": 300, "k": 0}, fit, seed=1).stan_variable("again")
    assert np.corrcoef(again, fit.stan_variable("p"))[0, 1] > 0.95
    assert again.mean() == pytest.approx(100, abs=4)


def test_a_program_without_parameters(folder: Path) -> None:
    model = compiled(folder, "dice", "generated quantities { int roll = discrete_range_rng(1, 6); }")
    fit = model.sample(chains=2, seed=1, show_progress=False)
    assert cmdstanpy.from_csv(fit.runset.csv_files).stan_variable("roll").mean() == pytest.approx(3.5, abs=0.15)


def test_optimize_laplace_and_pathfinder(model: Any) -> None:
    steps = model.optimize(DATA, seed=1, save_iterations=True).optimized_iterations_pd
    assert steps["lp__"].is_monotonic_increasing and len(steps) > 2
    assert steps["p"].iloc[-1] == pytest.approx(0.3, abs=1e-3)
    assert model.optimize(DATA, seed=1, jacobian=True, algorithm="Newton").stan_variable("p") == pytest.approx(1 / 3, abs=1e-3)
    laplace = model.laplace_sample(DATA, seed=1, draws=4000)
    p = laplace.stan_variable("p")
    assert np.log(p / (1 - p)).var() == pytest.approx(1 / 4 + 1 / 8, rel=0.1)
    assert list(laplace.method_variables()) == ["log_p__", "log_q__"]
    pathfinder = model.pathfinder(DATA, seed=1, draws=2000)
    assert_posterior(pathfinder, 0.2)
    assert len(pathfinder.create_inits()) == 4
    assert len(model.pathfinder(DATA, seed=1, num_paths=3, num_single_draws=50, psis_resample=False).draws()) == 150


def test_log_prob_and_the_test_of_gradients(model: Any) -> None:
    at = {"p": 0.25, "x": [1, -1]}
    expected = [3 * math.log(0.25) + 7 * math.log(0.75), 3 - 10 * 0.25, 0, 0]
    plain = model.log_prob(at, DATA, jacobian=False)
    assert list(plain) == ["lp__", "g_p", "g_x.1", "g_x.2"]
    assert plain.iloc[0].tolist() == pytest.approx(expected, abs=1e-6)
    assert model.diagnose(at, DATA)["finite_diff"].tolist() == pytest.approx([4 - 12 * 0.25, 0, 0], abs=1e-5)


def test_mistakes_are_named(folder: Path, model: Any) -> None:
    with pytest.raises(ValueError, match="Semantic error"):
        compiled(folder, "wrong", "model { y ~ normal(0, 1); }")
    with pytest.raises(RuntimeError, match=r"Exception:.*\bk\b"):
        model.sample({"n": 10}, chains=1, show_progress=False)


@bayesq_only
def test_what_cannot_be_honoured_is_refused_by_name(model: Any) -> None:
    with pytest.raises(RuntimeError, match="Use pathfinder"):
        model.variational(DATA)
    with pytest.raises(RuntimeError, match="cannot honour init_buffer=10"):
        model.sample(DATA, chains=1, adapt_init_phase=10, show_progress=False)


@bayesq_only
def test_the_verdict_and_a_missed_mode_reach_the_log(folder: Path, model: Any, caplog: pytest.LogCaptureFixture) -> None:
    model.sample(DATA, chains=1, seed=1, iter_sampling=10, show_progress=False)
    assert "Not converged" in caplog.text
    two = compiled(folder, "two", "parameters { real x; } model { target += log_mix(0.3, normal_lpdf(x | -9, 1), normal_lpdf(x | 9, 1)); }")
    two.sample(chains=1, seed=1, inits={"x": -9}, show_progress=False)
    assert "missed a mode with about 70% of the posterior's mass, near x = 9" in caplog.text


@bayesq_only
@pytest.mark.parametrize(
    ("program", "keys"),
    [
        ("parameters { vector[3] x; } model { x ~ student_t(3, 0, [1, 10, 100]); }", {"thin": 3}),
        ("parameters { real x; } model { x ~ std_normal(); }", {"warmup": 0}),
        ("parameters { real x; } model { x ~ std_normal(); }", {"sampler": "pathfinder"}),
        ("parameters { real x; } model { x ~ std_normal(); }", {"sampler": "optimize"}),
        ("generated quantities { real x = std_normal_rng(); }", {}),
    ],
)
def test_from_csv_reads_an_export(tmp_path: Path, program: str, keys: dict[str, object]) -> None:
    (tmp_path / "m.stan").write_text(program)
    result = bayesq.run({"kind": "mcmc", "model": tmp_path / "m.stan", "seed": 1, **keys}, check=False)
    subprocess.run([bayesq.binary_path(), "mcmc", "export", result.folder, tmp_path / "csv"], check=True)
    read = cmdstanpy.from_csv(sorted(map(str, (tmp_path / "csv").iterdir()))).stan_variable("x")
    assert np.array_equal(np.ravel(read), result.draws().filter(regex="^x").to_numpy().ravel())
