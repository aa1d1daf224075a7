import pytest


def test_passes():
    assert sum([1, 2]) == 3


def test_fails():
    raise ValueError("no such label")


def test_skips():
    pytest.skip("it needs a corpus")
