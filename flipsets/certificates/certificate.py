"""A certificate as users hold it."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from flipsets import limits
from flipsets.certificates import checker
from flipsets.certificates.certifying import Record, certifier
from flipsets.errors import DataError, FlipsetsError

if TYPE_CHECKING:
    from flipsets.problem import Problem


@dataclass(frozen=True, repr=False)
class Certificate:
    """A claim about one applicant, with its proof. `record` is its JSON (see docs/certificates.md)."""

    problem: "Problem"
    record: Record

    @property
    def claim(self) -> str:
        """`infeasible`, `cheapest` or `complete`."""
        return str(self.record["claim"])

    @property
    def item(self) -> int | None:
        """The item, from 1, that a `cheapest` claim is about."""
        return len(self.record["items"]) if self.claim == "cheapest" else None

    def _best(self, key: str) -> Any:
        return (self.record.get("best") or {}).get(key)

    @property
    def best_score(self) -> float | None:
        """The best reachable score (in the worst case, if robust); None if no action is allowed."""
        score: float | None = self._best("score")
        return score

    @property
    def best_action(self) -> dict[str, Any] | None:
        action: dict[str, Any] | None = self._best("action")
        return action

    @property
    def shortfall(self) -> float | None:
        """How far `best_score` lies from the cut-off."""
        shortfall: float | None = self._best("shortfall")
        return shortfall

    @property
    def best_is_proved(self) -> bool:
        """Whether the checker also confirms that no action scores better than `best_score`."""
        return bool(self._best("proved"))

    def fault(self) -> str | None:
        """Run the exact checker: None if it accepts, and else the step that fails."""
        return certifier(self.problem).check_record(self.record)

    def verify(self) -> bool:
        """Whether the exact checker accepts it. `fault()` says why not."""
        return self.fault() is None

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one self-contained file, which `python -I -S checker.py FILE` verifies."""
        saved = {"format": checker.FORMAT, "certificate": self.record, "problem": self.problem.document}
        Path(path).write_text(json.dumps(saved, allow_nan=False) + "\n", encoding="utf-8")

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Certificate":
        """Read what `save` wrote. It is not checked until `verify` is called."""
        from flipsets.problem_file import problem_from_json

        file = Path(path)
        try:
            limits.check_limit("the size in bytes", file.stat().st_size, checker.MAX_BYTES)
            saved = json.loads(file.read_bytes())
            record = saved["certificate"]
            if saved["format"] != checker.FORMAT:
                raise DataError("not a Flipsets certificate")
            if record["version"] != checker.VERSION:
                raise DataError(
                    f"format version {record['version']!r:.20} is from a later release; upgrade Flipsets"
                )
            certificate = cls(problem_from_json(saved["problem"]), record)
            repr(certificate)  # reads every field that the properties need
        except FlipsetsError as error:
            raise DataError(f"{file}: {error}") from None
        except OSError as error:
            raise DataError(f"{file}: {error.strerror}") from None
        except checker.MALFORMED as error:
            raise DataError(f"{file}: not a Flipsets certificate: {checker.describe(error)}") from None
        return certificate

    def __repr__(self) -> str:
        steps = len(self.record["proof"])
        proof = f"The proof has {steps:,} step{'' if steps == 1 else 's'}."
        if self.claim == "cheapest":
            return (
                f"Certificate: item {self.item} is cheapest, at a cost of {self.record['cost']:.6g}. {proof}"
            )
        if self.claim == "complete":
            return f"Certificate: no item exists beyond the {len(self.record['items'])} listed. {proof}"
        best = ""
        if self.best_score is not None:
            how = "that can be reached" if self.best_is_proved else "found"
            best = f"The best score {how} is {self.best_score:.6g}"
            best += f", {self.shortfall:.6g} short of the cut-off. " if self.shortfall else ". "
        return f"Certificate: no allowed action is approved. {best}{proof}"
