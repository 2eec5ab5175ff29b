import pytest

from tests.splitting.trial import Trial


@pytest.fixture
def application(scratch):
    """Gives a function that writes a project, and notes what its probe prints with the installed frameworks."""

    def given(text, probe, **fill):
        trial = Trial(scratch)
        trial.given(text, probe, site=True, **fill)
        return trial

    return given
