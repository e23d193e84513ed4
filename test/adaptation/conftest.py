import pytest


@pytest.fixture
def frames(scenes):
    return [frame for frame, _ in scenes[:3]]
