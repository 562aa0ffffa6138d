import pytest

from flipsets.loaders import load_model


@pytest.fixture
def load(tmp_path):
    """Load a model file that holds the given text."""

    def load_text(content, **options):
        path = tmp_path / "model"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_model(path, **options)

    return load_text
