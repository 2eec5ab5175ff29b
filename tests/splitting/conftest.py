import pytest

from tests.splitting.trial import Trial


@pytest.fixture
def trial(scratch):
    return Trial(scratch)
