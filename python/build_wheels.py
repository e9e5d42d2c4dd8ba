"""Build the Python wheel for each platform of the release archives. It needs Go, and nothing beyond Python's own library."""

from __future__ import annotations

import argparse
import base64
import hashlib
import os
import re
import subprocess
import tempfile
import zipfile
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent / "bayesq"
ROOT = PACKAGE.parent.parent

# The Linux binaries are static, and so suit every C library. Go 1.26 needs macOS 12.
TAGS = {
    "linux/amd64": "manylinux2014_x86_64.manylinux_2_17_x86_64.musllinux_1_1_x86_64",
    "linux/arm64": "manylinux2014_aarch64.manylinux_2_17_aarch64.musllinux_1_1_aarch64",
    "darwin/amd64": "macosx_12_0_x86_64",
    "darwin/arm64": "macosx_12_0_arm64",
    "windows/amd64": "win_amd64",
    "windows/arm64": "win_arm64",
}

METADATA = """\
Metadata-Version: 2.1
Name: bayesq
Version: {version}
Summary: Stan without a compiler, n-gram models and Bayesian optimization, on a laptop or a cluster
License: MIT
Requires-Python: >=3.9
Provides-Extra: pandas
Requires-Dist: pandas; extra == "pandas"
Requires-Dist: pyarrow; extra == "pandas"
Provides-Extra: arviz
Requires-Dist: arviz; extra == "arviz"
Requires-Dist: pandas; extra == "arviz"
Requires-Dist: pyarrow; extra == "arviz"
"""


def go(platform: str, *args: str) -> str:
    system, arch = platform.split("/")
    env = {**os.environ, "GOOS": system, "GOARCH": arch, "CGO_ENABLED": "0"}
    return subprocess.run(["go", *args], cwd=ROOT, env=env, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def build_binary(platform: str, version: str | None) -> bytes:
    """Build as .goreleaser.yaml does, so that a wheel and an archive of one release can share a cluster."""
    flags = "-s -w"
    if version:
        flags += f" -X {go(platform, 'list', '-m')}/internal/base/version.release=v{version}"
    with tempfile.TemporaryDirectory() as folder:
        binary = Path(folder, "bayesq")
        go(platform, "build", "-trimpath", "-ldflags", flags, "-o", str(binary), "./cmd/bayesq")
        return binary.read_bytes()


def licences(platform: str) -> dict[str, bytes]:
    """Return ours, Go's, and those of the modules that the binary links."""
    listed = go(platform, "list", "-deps", "-f", "{{with .Module}}{{.Path}} {{.Dir}}{{end}}", "./cmd/bayesq")
    modules = dict(line.split(" ", 1) for line in listed.splitlines()) | {"go": go(platform, "env", "GOROOT")}
    return {
        f"{module}/{file.name}": file.read_bytes()
        for module, folder in sorted(modules.items())
        for file in sorted(Path(folder).iterdir())
        if file.is_file() and re.match("licen[cs]e|notice|copying|patents", file.name, re.IGNORECASE)
    }


def write_wheel(out: Path, platform: str, version: str, binary: bytes) -> Path:
    info = f"bayesq-{version}.dist-info"
    program = "bayesq/bin/bayesq" + ".exe" * platform.startswith("windows")
    tags = "".join(f"Tag: py3-none-{tag}\n" for tag in TAGS[platform].split("."))
    files = {
        **{f"bayesq/{file.name}": file.read_bytes() for file in sorted(PACKAGE.iterdir()) if file.is_file()},
        program: binary,
        **{f"{info}/licenses/{name}": text for name, text in licences(platform).items()},
        f"{info}/METADATA": METADATA.format(version=version).encode(),
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nGenerator: build_wheels.py\nRoot-Is-Purelib: false\n{tags}".encode(),
        f"{info}/entry_points.txt": b"[console_scripts]\nbayesq = bayesq.__main__:main\n",
    }
    record = "".join(f"{name},sha256={digest(content)},{len(content)}\n" for name, content in files.items())
    files[f"{info}/RECORD"] = f"{record}{info}/RECORD,,\n".encode()
    path = out / f"bayesq-{version}-py3-none-{TAGS[platform]}.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)  # with a fixed date, so that the same source gives the same wheel
            entry.create_system, entry.external_attr = 3, (0o100755 if name == program else 0o100644) << 16
            wheel.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return path


def digest(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--version", help="the release, such as 0.2.0 (default: none, and the wheel is 0.dev0)")
    parser.add_argument("--platform", choices=TAGS, action="append", help="build only this one; may be repeated")
    parser.add_argument("--binary", type=Path, help="pack this binary, which is for the one --platform, and build none")
    parser.add_argument("--out", type=Path, default=ROOT / "dist", help="the folder for the wheels (default: dist)")
    args = parser.parse_args()
    if args.version and not re.fullmatch(r"\d+\.\d+\.\d+", args.version):
        parser.error("--version must be three numbers, such as 0.2.0")
    if args.binary and len(args.platform or []) != 1:
        parser.error("--binary needs one --platform")
    args.out.mkdir(parents=True, exist_ok=True)
    for platform in args.platform or TAGS:
        binary = args.binary.read_bytes() if args.binary else build_binary(platform, args.version)
        print(write_wheel(args.out, platform, args.version or "0.dev0", binary))


if __name__ == "__main__":
    main()
