"""The installed wheel, used as its docs say."""

import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bayesq

CONFIGS = Path(__file__).resolve().parents[2] / "configs"

# With a flat prior, mu is normal(mean(y), 1 / sqrt(N)).
MEAN = """data { int N; vector[N] y; } parameters { real mu; } model { y ~ normal(mu, 1); }
generated quantities { matrix[2, 3] m = [[11, 12, 13], [21, 22, 23]]; vector[N] log_lik = -(y - mu) .^ 2 / 2; }"""


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    Path("mean.stan").write_text(MEAN)


def job(**keys: object) -> dict[str, object]:
    return {"kind": "mcmc", "model": "mean.stan", "data": {"N": np.int64(4), "y": np.array([2, 2.5, 3.5, 4])}, "seed": 1, **keys}


def test_a_file_runs_where_the_command_would_run_it() -> None:
    result = bayesq.run(CONFIGS / "eight-schools.yaml")
    assert result["converged"]
    assert bayesq.Result("runs/eight-schools").summary().loc["mu", "mean"] == pytest.approx(result.draws()["mu"].mean())
    assert "Converged" in subprocess.check_output([sys.executable, "-m", "bayesq", "mcmc", "summary", result.folder], text=True)


def test_a_dict_gives_draws_for_pandas_and_arviz() -> None:
    result = bayesq.run(job())
    assert result.draws()["mu"].agg(["mean", "std"]).tolist() == pytest.approx([3, 0.5], abs=0.05)
    data = result.to_arviz()
    assert data.posterior["m"].shape == (4, 1000, 2, 3)
    assert data.posterior["m"].sel(m_dim_0=2, m_dim_1=1).mean() == 21
    assert data.log_likelihood["log_lik"].shape == (4, 1000, 4)
    assert not data.sample_stats["diverging"].any()
    from_table = bayesq.run(job(data=pd.DataFrame({"y": [2, 2.5, 3.5, 4]})))
    assert from_table.draws().equals(result.draws())


def test_a_data_frame_serves_as_a_matrix_and_a_range_as_an_array() -> None:
    Path("sum.stan").write_text("data { matrix[2, 3] X; array[3] int k; } generated quantities { real s = X[2] * to_vector(k); }")
    data = {"X": pd.DataFrame({"a": [0, 1], "b": [0, 10], "c": [0, 100]}), "k": range(1, 4)}
    assert bayesq.run(job(model="sum.stan", data=data)).draws()["s"].eq(321).all()


def test_arviz_takes_one_group() -> None:
    result = bayesq.run(job(data=pd.DataFrame({"g": ["a", "b", "b"], "y": [0, 4, 6]}), by="g"))
    assert float(result.to_arviz("b").posterior["mu"].mean()) == pytest.approx(5, abs=0.1)
    with pytest.raises(ValueError, match="no draws of a group 'c'"):
        result.to_arviz("c")


def test_errors_become_exceptions() -> None:
    with pytest.raises(bayesq.InputError, match=r'^unknown key .*did you mean "draws"'):
        bayesq.run(job(drwas=5))
    with pytest.raises(bayesq.InputError, match="cannot hold a set"):
        bayesq.run(job(data={"y": {1, 2}}))
    with pytest.raises(bayesq.FellShortError, match=r"[Rr]aise draws") as short:
        bayesq.run(job(draws=20))
    assert len(short.value.result.draws()) == 80
    assert not bayesq.run(job(draws=20), check=False)["converged"]


def test_ctrl_c_saves_the_work_and_the_same_call_resumes() -> None:
    def interrupt_once_begun() -> None:
        while not Path("long/model.stan").exists():
            time.sleep(0.01)
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=interrupt_once_begun, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        bayesq.run(job(draws=10**9, thin=10**6), "long")
    assert bayesq.Result("long")["status"] == "partial"
    first = bayesq.run(job(draws=500), "short").draws()
    assert bayesq.run(job(draws=600), "short").draws()["mu"][:500].equals(first["mu"][:500])


def test_a_study_finds_a_minimum() -> None:
    study = bayesq.Study("study", {"x": {"type": "float", "low": -2, "high": 2}}, seed=1)
    for _ in range(10):
        trial = study.ask()
        assert study.tell(trial, np.float64((trial.params["x"] - 0.5) ** 2 - 1), metrics={"note": 'a, "b" = c'}) == "complete"
    again = bayesq.Study("study")
    assert again.best()["params"]["x"] == pytest.approx(0.5, abs=0.1)
    assert [again.tell(trial, failed=True) for trial in again.ask_many(2)] == ["failed"] * 2
    assert again.tell(again.ask(), float("nan")) == "failed"
    assert len(again.trials()) == 13
    assert 'a, "b" = c' in again.trials()[0].values()
    with pytest.raises(bayesq.InputError):
        again.tell(99, 1.0)
