import numpy as np
import pytest


@pytest.fixture
def quiet():
    """The search and the replay run the checker's steps with NumPy's warnings off."""
    with np.errstate(all="ignore"):
        yield
