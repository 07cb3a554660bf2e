import pytest
from support.job import Job
from support.shop import Shop

from stocktake import load_source
from stocktake.ledger import open_ledger
from stocktake.ledger.opening import locate


@pytest.fixture
def job(tmp_path, db):
    """It has not run yet."""
    with Shop(12) as shop:
        yield Job(shop, tmp_path, db)


@pytest.fixture
def opened(tmp_path, db):
    """Opens the ledger of a source that has only a key and a title."""

    def open_it(name="notes", write=True):
        path = tmp_path / "notes.toml"
        path.write_text(f'name = "{name}"\n[item]\nkey = "id"\n[fields]\nid = {{}}\ntitle = {{}}')
        source = load_source(path)
        return open_ledger(source, locate(source, db), write=write)

    return open_it
