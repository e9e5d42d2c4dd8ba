"""The bayesq command, for the script that the wheel installs."""

import os
import subprocess
import sys

from bayesq import binary_path


def main() -> None:
    argv = [binary_path(), *sys.argv[1:]]
    if sys.platform == "win32":  # which cannot replace a process
        sys.exit(subprocess.call(argv))
    else:
        os.execv(argv[0], argv)


if __name__ == "__main__":
    main()
