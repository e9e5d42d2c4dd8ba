"""Running a job, and reading its folder."""

from __future__ import annotations

import atexit
import json
import os
import re
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bayesq._command import FELL_SHORT, Error, call, to_json

if TYPE_CHECKING:
    import pandas as pd

# ArviZ's names for the sampler's columns, where they are not CmdStan's without the underscores.
STATS = {
    "accept_stat__": "acceptance_rate",
    "stepsize__": "step_size",
    "treedepth__": "tree_depth",
    "n_leapfrog__": "n_steps",
    "divergent__": "diverging",
}


class Result:
    """A run folder. Its tables need pandas and pyarrow, and to_arviz needs ArviZ too."""

    def __init__(self, folder: str | os.PathLike[str], info: dict[str, Any] | None = None) -> None:
        self.folder = os.fspath(folder) if "://" in os.fspath(folder) else os.path.abspath(folder)
        #: What result.json holds, such as "converged" and "warnings".
        self.info: dict[str, Any] = info or json.loads(Path(folder, "result.json").read_bytes())

    def __getitem__(self, key: str) -> Any:
        return self.info[key]

    def __repr__(self) -> str:
        return f"bayesq.Result({self.folder!r})"

    def table(self, name: str) -> pd.DataFrame:
        """Read a table of the run, such as "summary" or "trials". The parts of a wide one are joined."""
        import pandas as pd

        if Path(self.folder, name).is_dir():
            return pd.read_parquet(Path(self.folder, name))
        parts = [pd.read_parquet(f"{self.folder}/{name}.parquet")]
        while (path := Path(self.folder, f"{name}-{len(parts) + 1}.parquet")).exists():
            parts.append(pd.read_parquet(path).drop(columns=[".chain", ".iteration", ".draw"]))
        return pd.concat(parts, axis="columns")

    def draws(self) -> pd.DataFrame:
        """Return a row for each draw, and a column for each element of each variable."""
        return self.table("draws")

    def summary(self) -> pd.DataFrame:
        """Return a row for each element of each variable, indexed by its name."""
        return self.table("summary").set_index("variable")

    def to_arviz(self, group: str | None = None) -> Any:
        """Return the draws for ArviZ, with indexes from 1. A run with the key "by" needs a group."""
        import arviz

        draws = self.draws()
        if ".group" in draws:
            if group is None:
                raise ValueError("this run has a fit for each group; name one")
            draws = draws[draws[".group"] == group].dropna(axis="columns", how="all")
            if draws.empty:
                raise ValueError(f'the run has no draws of a group {group!r}; table("fits") lists the groups, whose names are text')
        elif group is not None:
            raise ValueError('this run has no groups, since its job has no key "by"')
        groups: dict[str, dict[str, Any]] = {}
        for name, values in _arrays(draws).items():
            if name.endswith("__"):
                groups.setdefault("sample_stats", {})[STATS.get(name, name[:-2])] = values > 0 if name == "divergent__" else values
            else:
                groups.setdefault("log_likelihood" if name == "log_lik" else "posterior", {})[name] = values
        old = arviz.__version__.startswith("0.")
        data = arviz.from_dict(**groups, index_origin=1) if old else arviz.from_dict(groups, index_origin=1)
        if "approximation" in self.info:
            data.attrs["approximation"] = json.dumps(self.info["approximation"])
        return data


def _arrays(draws: pd.DataFrame) -> dict[str, Any]:
    """Gather columns such as Sigma[2,1] into arrays by chain, draw and index."""
    import numpy as np

    columns: dict[str, dict[tuple[int, ...], str]] = {}
    for column in draws.columns:
        if not column.startswith("."):
            index = tuple(int(i) - 1 for inside in re.findall(r"\[(.*?)]", column) for i in inside.split(","))
            columns.setdefault(re.sub(r"\[.*?]", "", column), {})[index] = column
    chains = draws[".chain"].nunique()
    arrays = {}
    for name, by_index in columns.items():
        indexes = sorted(by_index)
        values = draws[[by_index[index] for index in indexes]].to_numpy()
        shape = [i + 1 for i in indexes[-1]]
        if len(indexes) != np.prod(shape):
            raise ValueError(f"the run kept only some elements of {name}")
        arrays[name] = values.reshape(chains, -1, *shape)
    return arrays


class FellShortError(Error):
    """The job wrote its results, but they should not be trusted, as when chains have not converged."""

    def __init__(self, result: Result) -> None:
        super().__init__(f"{result.info.get('shortfall', '')}\nThe results are in {result.folder}; check=False returns them.")
        self.result = result


def run(
    job: Mapping[str, Any] | str | os.PathLike[str],
    out: str | os.PathLike[str] | None = None,
    *,
    force: bool = False,
    check: bool = True,
    quiet: bool = False,
    workers: int | None = None,
    nats: str | None = None,
) -> Result:
    """Run a job file, or a dict with the same keys, or resume its run in the folder out.

    In a dict, "data" may also be a dict of values or a DataFrame. Without out, a file runs in runs/NAME,
    and a dict in a folder that lasts until Python exits. Results that fall short raise FellShortError,
    unless check is false. Ctrl-C saves the work so far.
    """
    flags = ["run", *["--force"] * force, *["--quiet"] * quiet]
    flags += [f"--{name}={value}" for name, value in {"workers": workers, "nats": nats}.items() if value is not None]
    if isinstance(job, Mapping):
        scratch = tempfile.mkdtemp(prefix="bayesq-")
        atexit.register(shutil.rmtree, scratch, ignore_errors=True)
        folder = os.fspath(out or Path(scratch, "run"))
        code, info = call([*flags, f"--out={folder}"], ["-"], to_json(_with_data_in_files(job, scratch)))
    else:
        folder = os.fspath(out or Path("runs", Path(job).stem))
        code, info = call([*flags, f"--out={folder}"], [os.fspath(job)])
    result = Result(folder, info)
    if code == FELL_SHORT and check:
        raise FellShortError(result)
    return result


def _with_data_in_files(job: Mapping[str, Any], folder: str) -> dict[str, Any]:
    data: Any = job.get("data")
    if isinstance(data, Mapping):
        path = Path(folder, "data.json")
        path.write_text(to_json(dict(data)), encoding="utf-8")
    elif hasattr(data, "to_csv"):
        path = Path(folder, "data.csv")
        data.to_csv(path, index=False)
    else:
        return dict(job)
    return {**job, "data": path}
