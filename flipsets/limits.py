"""The largest input that Flipsets accepts. Each limit is far above real use; docs/limits.md lists them."""

from flipsets.errors import FlipsetsError

FEATURES = 5_000
LEVELS = 100_000  # listed values of one feature
RANGE = 10**12  # of an actionable number; beyond it, floats cannot tell small moves apart
RULES = 10_000
RULE_LENGTH = 20_000  # characters
RULE_NESTING = 50
TREES = 20_000
TREE_DEPTH = 200
NEURONS = 10_000
ITEMS = 10_000
FILE_BYTES = 256 * 2**20  # a problem file or a model file


def check_limit(what: str, size: int, limit: int) -> None:
    if size > limit:
        raise FlipsetsError(f"{what}: {size:,} is past the limit of {limit:,} (see docs/limits.md)")
