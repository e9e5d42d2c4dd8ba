"""Calling the binary."""

from __future__ import annotations

import hashlib
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
from collections import deque
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, Any

BAD_INPUT, FELL_SHORT, INTERRUPTED = 2, 3, 130


class Error(Exception):
    """bayesq failed."""


class InputError(Error, ValueError):
    """A job, a program or some data are wrong. The message says where, and what to try."""


def binary_path() -> str:
    """Return the path of the bayesq binary that came with this package."""
    return str(Path(__file__).resolve().parent / "bin" / ("bayesq.exe" if sys.platform == "win32" else "bayesq"))


def cmdstan_path() -> str:
    """Return a folder that stands in for CmdStan, to give to cmdstanpy.set_cmdstan_path."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    # A folder calls one binary, so each environment has its own.
    folder = cache / "bayesq" / ("cmdstan-" + hashlib.sha256(os.fsencode(binary_path())).hexdigest()[:12])
    call(["cmdstan"], [str(folder)])
    return str(folder)


def to_json(value: object) -> str:
    """Write JSON, taking NumPy's and pandas' arrays and numbers for lists and numbers, and paths for text."""

    def plain(item: Any) -> Any:
        if hasattr(item, "tolist"):
            return item.tolist()
        if hasattr(item, "to_numpy"):  # a DataFrame, as a matrix
            return item.to_numpy()
        if isinstance(item, os.PathLike):
            return os.fspath(item)
        if isinstance(item, Sequence):
            return list(item)
        if isinstance(item, Mapping):
            return dict(item)
        raise InputError(f"a job cannot hold a {type(item).__name__}; give numbers, text, lists, arrays or dicts")

    return json.dumps(value, default=plain, ensure_ascii=False)


def call(command: Sequence[str], arguments: Sequence[str], stdin: str = "") -> tuple[int, Any]:
    """Run a command with its flags, and return its exit code, which is 0 or FELL_SHORT, and what it printed.

    Its progress and warnings go to sys.stderr as they come, so that a notebook shows them.
    """
    argv = [binary_path(), *command, "--format=json", "--", *arguments]
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as printed:
        given.write(stdin.encode())
        given.seek(0)
        with subprocess.Popen(argv, stdin=given, stdout=printed, stderr=subprocess.PIPE, encoding="utf-8", errors="replace") as process:
            assert process.stderr is not None
            try:
                message = _relay(process.stderr)
            except BaseException:
                _interrupt(process)
                raise
        if process.returncode == INTERRUPTED:
            raise KeyboardInterrupt
        if process.returncode not in (0, FELL_SHORT):
            raise (InputError if process.returncode == BAD_INPUT else Error)(message or f"bayesq ended with code {process.returncode}")
        printed.seek(0)
        return process.returncode, json.load(printed)


def _relay(lines: IO[str]) -> str:
    """Pass on what the binary says, up to its error, and return that."""
    error: deque[str] = deque(maxlen=1000)
    for line in lines:
        if error or line.startswith("bayesq: "):
            error.append(line)
        else:
            sys.stderr.write(line)
    message = "".join(error).removeprefix("bayesq: ").strip()
    # A place in the JSON that was made of a dict means nothing to the caller.
    return re.sub(r"(?m)^-:\d+:\d+: ", "", message)


def _interrupt(process: subprocess.Popen[str]) -> None:
    """Let the binary save its work, unless there is a second Ctrl-C."""
    assert process.stderr is not None
    try:
        # A terminal has already told it, but a notebook tells Python alone. It takes two at once for one.
        if sys.platform != "win32":
            process.send_signal(signal.SIGINT)
        _relay(process.stderr)
        process.wait()
    finally:
        process.kill()
