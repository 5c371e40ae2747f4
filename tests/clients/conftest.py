import itertools
from contextlib import ExitStack

import pytest
from drivers import Running


@pytest.fixture
def run(tmp_path):
    """Starts a client's command, and kills it after the test."""
    numbers = itertools.count()
    with ExitStack() as running:
        yield lambda command: running.enter_context(
            Running(command, tmp_path / f"client{next(numbers)}.out")
        )
