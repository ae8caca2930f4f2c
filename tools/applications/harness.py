"""What every application check uses: installing, running on a driver, and failing with a reason."""

import os
import shlex
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent

Word = str | Path


class Failure(Exception):
    """An application gave a wrong result, or none."""


def require(holds: object, reason: str) -> None:
    if not holds:
        raise Failure(reason)


def tail(text: str) -> str:
    return "\n".join(text.splitlines()[-30:])


@dataclass
class Harness:
    vulcl: Path
    """The `vulcl` command."""
    peer: str
    """The library of the driver that results are compared with."""
    work: Path
    """An empty folder for this check."""
    environment: Path
    """The Python environment for applications from PyPI."""
    quick: bool
    """Whether to run only a slice."""

    def install(self, *packages: str) -> str:
        """Installs Debian packages, and gives the first one's version."""
        script = 'source "$0"; install_packages "$@"'
        subprocess.run(["bash", "-c", script, HERE.parent / "setup.sh", *packages], check=True)
        query = ["dpkg-query", "--show", "--showformat=${Version}", packages[0]]
        return subprocess.run(query, check=True, capture_output=True, text=True).stdout

    def pip(self, *arguments: Word) -> Path:
        """Runs pip in the environment, and gives its interpreter."""
        python = self.environment / "bin/python"
        if not python.exists():
            subprocess.run([sys.executable, "-m", "venv", self.environment], check=True)
        subprocess.run([python, "-m", "pip", "--quiet", "--disable-pip-version-check", *arguments], check=True)
        return python

    def run(
        self,
        command: Sequence[Word],
        variables: Mapping[str, str] | None = None,
        *,
        on_peer: bool = False,
        may_fail: bool = False,
    ) -> str:
        """Runs a program with one driver visible, and gives all that it printed."""
        # Applications keep compiled programs in the home folder, where a stale one would hide a fault.
        homes = {f"XDG_{kind}_HOME": str(self.work / kind.lower()) for kind in ("CACHE", "CONFIG", "DATA")}
        environment = {**os.environ, **homes, "VULCL_CPU_AS_GPU": "1", **(variables or {})}
        if on_peer:
            vendors = self.work / "peer"
            vendors.mkdir(exist_ok=True)
            (vendors / "peer.icd").write_text(self.peer + "\n")
            environment["OCL_ICD_VENDORS"] = f"{vendors}/"
        words = [str(word) for word in ([] if on_peer else [self.vulcl, "exec", "--"]) + list(command)]
        began = time.monotonic()
        done = subprocess.run(
            words,
            env=environment,
            cwd=self.work,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            check=False,
        )
        with (self.work / "log.txt").open("a") as log:
            log.write(f"$ {shlex.join(words)}\n{done.stdout}({time.monotonic() - began:.0f} s)\n")
        require(may_fail or done.returncode == 0, f"{shlex.join(words)} gave {done.returncode}:\n{tail(done.stdout)}")
        return done.stdout
