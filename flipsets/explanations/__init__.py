"""Why an applicant has no recourse: what blocks, and the least relaxation that would help.

`explaining` is the entry point. For each applicant, `diagnosis` finds the verdict and the blocking limits, and
`relaxations` the ways out. Both put `queries` to the engines, on the `elastic` restatement of the problem.
"""

from flipsets.explanations.explaining import explain, explain_many
from flipsets.explanations.explanation import Explanation, Limit, Relaxation, Verdict

__all__ = ["Explanation", "Limit", "Relaxation", "Verdict", "explain", "explain_many"]
