"""No-good cuts: what earlier items, and solutions that failed the replay, forbid.

Each is a covering row: the sum of some options' binaries is at least 1. For an item that acts on the set A,

    minimal     some feature in A stays
    subsets     some feature in A stays, or some other moves (Ustun et al.'s cut)
    disjoint    every feature in A stays
    actions     some feature takes an option outside a box around the action
"""

from dataclasses import dataclass, field

import numpy as np

from flipsets.arrays import Bools, Floats
from flipsets.formulation.option_table import OptionTable
from flipsets.options import Cuts


@dataclass
class NoGoodCuts:
    kind: Cuts
    #: The variables that each earlier item acts on, unless the cuts are on whole actions.
    feature_sets: list[Bools] = field(default_factory=list)
    #: Boxes `[least, greatest][variable]` that hold no further item. NaN leaves a variable free, and minus
    #: infinity stands for a value that is missing.
    boxes: list[Floats] = field(default_factory=list)

    def rows(self, options: OptionTable) -> list[Bools]:
        """For each cut, the options of which an action must use one. A disjoint cut asks for more."""
        moves = options.moves
        insides = [acted[options.variable] for acted in self.feature_sets]
        rows = [moves != inside if self.kind is Cuts.SUBSETS else ~moves & inside for inside in insides]
        return rows + [~_within(box, options) & _bounded(box, options) for box in self.boxes]

    def held_still(self, options: OptionTable) -> Bools:
        """The options of the variables that a cut forbids to move at all."""
        held = np.zeros(len(options), bool)
        for acted in self.feature_sets:
            if self.kind is Cuts.DISJOINT or (self.kind is Cuts.MINIMAL and acted.sum() == 1):
                held |= acted[options.variable]
        return held

    def boxed(self, options: OptionTable) -> Bools:
        """The options that lie on a side of some box."""
        sides = [_within(box, options) & _bounded(box, options) for box in self.boxes]
        return np.asarray(np.any(sides, axis=0))


def _bounded(box: Floats, options: OptionTable) -> Bools:
    bounded: Bools = ~np.isnan(box[0, options.variable])
    return bounded


def _within(box: Floats, options: OptionTable) -> Bools:
    (least, greatest), start, end = box[:, options.variable], options.start, options.end
    inside: Bools = (start >= least) & (start <= greatest) & (end >= least) & (end <= greatest)
    inside |= np.isinf(least) & np.isnan(start)
    return inside
