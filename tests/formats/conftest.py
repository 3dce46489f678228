import pytest


@pytest.fixture
def saved(tmp_path):
    """Writes text or bytes to a file whose name has a space and brackets."""

    def save(content):
        path = tmp_path / "input [1].txt"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save
