"""What `checked` refuses in a model that was built in Python."""

import numpy as np
import pytest

from flipsets.errors import ModelError
from flipsets.models import Additive, Curve, Input, Model, Network
from flipsets.models.validation import checked


def test_only_an_additive_model_may_have_blurred_edges():
    """Under a negative weight the higher bin is the lower score, so the worst case would be misjudged."""
    inputs = (Input("x", Curve((0.13,), (0.0, 1.0), (0.0, 0.0), blur=0.005)),)
    checked(Model(inputs, Additive()))
    with pytest.raises(ModelError, match="blur that does not apply"):
        checked(Model(inputs, Network(((np.array([[-1.0]]), np.array([0.0])),))))
