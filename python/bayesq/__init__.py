"""Run bayesq from Python. The binary in this package does all the work; this only calls it and reads its files."""

from bayesq._command import Error, InputError, binary_path, cmdstan_path
from bayesq._result import FellShortError, Result, run
from bayesq._study import Study, Trial

__all__ = ["Error", "FellShortError", "InputError", "Result", "Study", "Trial", "binary_path", "cmdstan_path", "run"]
