import pytest

from harness.voters import Quorum


@pytest.fixture
def new_quorum(tmp_path):
    """Makes bare voters with ids from 0. A crash or a sanitizer report in any fails the test."""
    made = []

    def make(size=3, hosts=None, snapshot_entries=32, start=True):
        directory = tmp_path / f"quorum{len(made)}"
        quorum = Quorum(directory, hosts or ["127.0.0.1"] * size, snapshot_entries)
        made.append(quorum)
        if start:
            quorum.start()
            quorum.check()
        return quorum

    yield make
    problems = [problem for quorum in made for problem in quorum.close()]
    for quorum in made:
        print(quorum.logs())
    assert not problems
