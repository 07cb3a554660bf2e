import pytest
from support.market import Inbox, Market


@pytest.fixture
def market(tmp_path):
    return Market(tmp_path)


@pytest.fixture
def inbox():
    with Inbox() as server:
        yield server
