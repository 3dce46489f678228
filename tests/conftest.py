import pytest

from strandwise.hmm import batch, tiling


@pytest.fixture
def tiny_tiles(monkeypatch):
    """Puts many tiles, blocks and batches into a few thousand positions."""
    monkeypatch.setattr(tiling, "TILE", 21)
    monkeypatch.setattr(tiling, "_BLOCK_POSITIONS", 450)
    monkeypatch.setattr(batch, "_BATCH_POSITIONS", 1500)
