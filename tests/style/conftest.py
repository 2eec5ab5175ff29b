import pytest


@pytest.fixture(autouse=True)
def with_tools(tools_on_path):
    """Every test here needs the tools."""
