"""Why an applicant has no recourse: what blocks, and the least relaxation that would help."""

from flipsets.explanations.explaining import explain, explain_many
from flipsets.explanations.explanation import Explanation, Limit, Relaxation, Verdict

__all__ = ["Explanation", "Limit", "Relaxation", "Verdict", "explain", "explain_many"]
