"""The MILP engine: one formulation of a problem's space, for any solver. See docs/formulation.md."""

from flipsets.formulation.proposals import formulate, propose, propose_best

__all__ = ["formulate", "propose", "propose_best"]
