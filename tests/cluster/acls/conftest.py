import pytest

from harness.acls import ALICE, BOB


@pytest.fixture
def root(guarded):
    return guarded.client


@pytest.fixture
def alice(root):
    return root.logged_in(ALICE)


@pytest.fixture
def bob(root):
    return root.logged_in(BOB)


@pytest.fixture
def is_kafka(request):
    return request.config.getoption("broker") == "kafka"
