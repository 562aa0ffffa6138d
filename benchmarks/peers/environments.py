"""Each peer's own virtual environment, made from PyPI on first use under benchmarks/.peers/."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parent.parent / ".peers"


class UnavailableError(Exception):
    """The peer cannot run here; the text says why."""


@dataclass(frozen=True)
class Peer:
    """A tool, the Python that it runs on, and its pinned requirements, the tool itself first."""

    name: str
    python: str
    requirements: tuple[str, ...]

    @property
    def version(self) -> str:
        return self.requirements[0].replace("==", " ")

    def interpreter(self) -> Path:
        """The environment's Python, installed if the requirements have changed."""
        folder = ROOT / self.name
        python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
        stamp, wanted = folder / "requirements.txt", "\n".join(self.requirements)
        if not stamp.exists() or stamp.read_text() != wanted:
            print(f"Installing {self.version} in {folder}", file=sys.stderr)
            self._call(self._base(), "-m", "venv", "--clear", folder)
            self._call(python, "-m", "pip", "install", "--quiet", "--no-compile", *self.requirements)
            stamp.write_text(wanted)
        return python

    def _base(self) -> str:
        setting = "FLIPSETS_PYTHON_" + self.python.replace(".", "_")
        found = shutil.which(os.environ.get(setting) or f"python{self.python}")
        if not found or subprocess.run([found, "-V"], capture_output=True).returncode:  # a shim may be idle
            raise UnavailableError(f"put python{self.python} on PATH, or name it in {setting}")
        return found

    def _call(self, *command: str | Path) -> None:
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            raise UnavailableError(f"{self.version} did not install: {done.stderr.strip()[-400:]}")


CPLEX = "cplex==22.1.2.1"  # the community edition: 1,000 variables and rows at most
PEERS = {
    peer.name: peer
    for peer in (
        Peer(
            "actionable-recourse",
            "3.9",
            (
                "actionable-recourse==1.0.1",
                "numpy==1.23.5",
                "pandas==1.3.5",
                "scikit-learn==1.2.2",
                "scipy==1.10.1",
                CPLEX,
            ),
        ),
        Peer("reachml", "3.11", ("reachml==0.2.0a1", "scipy", "scikit-learn", CPLEX)),
        Peer("optbinning", "3.11", ("optbinning==1.0.0",)),
        Peer("ocean", "3.12", ("oceanpy==2.0.7",)),
        Peer("dice", "3.11", ("dice-ml==0.12",)),
    )
}
