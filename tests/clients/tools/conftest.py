from pathlib import Path

import pytest
from tool_host import ToolHost, Tools


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One worker runs them all, so that there is one JVM."""
    for item in items:
        if item.path.parent == Path(__file__).parent:
            item.add_marker(pytest.mark.xdist_group("tools"))


@pytest.fixture(scope="session")
def host():
    with ToolHost() as host:
        yield host


@pytest.fixture
def tools(host, shared):
    return Tools(host, shared.bootstrap)
