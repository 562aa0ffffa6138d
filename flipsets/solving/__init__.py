"""From applicants to their answers.

`rows` runs the steps in order: `triage` makes today's decision, `enumeration` asks an engine for the items of those
who are denied and replays them, and `claims` turns what the engine claims into certificates, with the help of
`reachable`.
"""

from flipsets.solving.reachable import best_reachable
from flipsets.solving.rows import check_options, solve_one, solve_rows

__all__ = ["best_reachable", "check_options", "solve_one", "solve_rows"]
