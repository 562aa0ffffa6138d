"""Certificates: proofs that no action exists, that an item is cheapest, or that a flipset is complete.

`checker.py` is the trusted part. `certifying` states each claim, and `prover/` looks for a proof that it accepts.
"""

from flipsets.certificates.certificate import Certificate
from flipsets.certificates.certifying import Certifier, Unproved, certifier

__all__ = ["Certificate", "Certifier", "Unproved", "certifier"]
