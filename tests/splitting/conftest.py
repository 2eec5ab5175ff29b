import pytest

pytest.register_assert_rewrite("tests.splitting.trial")

from tests.splitting.trial import Trial  # noqa: E402


@pytest.fixture
def trial(scratch):
    return Trial(scratch)
