"""The MILP engine: one formulation of a problem's space, for any solver. See docs/formulation.md.

`milp` is the formulation of Ustun, Spangher and Liu (2019), and the place to start reading.

    structure, cells          once for a problem: which expressions are separable, and which need rows
    tabulation, pieces        once for an applicant: the `option_table` of values, costs and gains
    presolve/                 options that no best action uses, and a warm start
    milp, cuts, encodings/    columns, rows and objective; no-good cuts; curves, ratios, trees and networks
    minimisation, repair      solve, replay exactly, refine, and solve again
    divisors                  a check that nothing better lies where a ratio's divisor is almost 0
    flipset, engine           item after item, and applicant after applicant

`instance` holds what is known of one applicant between solves, and `solver_calls` their limits.
"""

from flipsets.formulation.engine import formulate, propose, propose_best

__all__ = ["formulate", "propose", "propose_best"]
