"""The archive's bodies in a folder or a bucket."""

import math
import shutil

import pytest
from support import s3
from support.postgres import on_both_databases
from support.shop import rewrite

import stocktake
from stocktake.ledger.opening import reading, writing
from stocktake.ledger.retention import drop_pages
from stocktake.model.errors import LedgerError, SourceError


@pytest.fixture(scope="module")
def server():
    with s3.serve() as bucket:
        yield bucket


@pytest.fixture
def bucket(server, monkeypatch):
    for name, value in server.environment.items():
        monkeypatch.setenv(name, value)
    return server


@pytest.fixture(params=["folder", "s3"])
def files(request, job):
    """Gives the job a store, and counts the pages in it."""
    if request.param == "folder":
        use(job, "pages")
        return lambda: len(list(job.folder.glob("pages/*/*/*.zst")))
    bucket, prefix = request.getfixturevalue("bucket"), job.folder.name
    use(job, f"s3://{s3.BUCKET}/{prefix}")
    return lambda: sum(name.endswith(".zst") for name in bucket.names(prefix))


def use(job, store):
    job.edit(extra=f'[archive]\nstore = "{store}"' if store else "")


def run_with_new_pages(job, banner):
    job.shop.spoil(rewrite("</body>", f"<p>{banner}</p></body>"), *job.shop.skus)
    job.quiet_run()


def whole_pages(job):
    checked = stocktake.check(job.source, db=job.db)
    assert checked.problems == []
    return checked.pages


@on_both_databases
def test_pages_go_to_the_store_and_leave_it_only_after_a_commit(job, files):
    for banner in "Monday", "Tuesday", "Wednesday":
        run_with_new_pages(job, banner)
    stored = files()
    assert stored == whole_pages(job) > 36
    with reading(job.source, job.db) as (_, ledger):
        assert ledger.db.value("SELECT COUNT(*) FROM bodies") == 0
    with writing(job.source, job.db) as (_, ledger), pytest.raises(ZeroDivisionError):  # noqa: SIM117
        with ledger.db.transaction():
            assert drop_pages(ledger, math.inf, math.inf) == 12
            raise ZeroDivisionError
    assert files() == whole_pages(job) == stored
    assert stocktake.prune(job.source, db=job.db).pages_dropped == 12
    assert files() == whole_pages(job) == stored - 12
    first = job.why("LS-1001")[0]
    assert b"Monday" in stocktake.page(job.source, first.content_hash, db=job.db)


def test_a_backup_needs_no_store(job, files):
    job.quiet_run()
    stocktake.backup(job.source, job.folder / "backup.db")
    assert [path.name for path in job.folder.glob("*backup*")] == ["backup.db"]
    job.db = str(job.folder / "backup.db")
    with reading(job.source, job.db) as (_, ledger):
        assert ledger.db.value("SELECT COUNT(*) FROM bodies") == files() == whole_pages(job)


def test_a_page_that_returns_before_its_file_is_deleted_stays(job, monkeypatch):
    use(job, "pages")
    with monkeypatch.context() as killed:
        killed.setattr("stocktake.ledger.stores.Bodies.sweep", lambda _: None)
        for banner in "Monday", "Tuesday", "Wednesday":
            run_with_new_pages(job, banner)
        stocktake.prune(job.source)
    run_with_new_pages(job, "Tuesday")
    assert len(list(job.folder.glob("pages/*/*/*.zst"))) == whole_pages(job)


@on_both_databases
def test_editing_the_store_orphans_nothing(job):
    for store in None, "first", "second", None, "first":
        use(job, store)
        run_with_new_pages(job, job.ahead)
    assert whole_pages(job) > 60
    assert len(list(job.folder.glob("first/*"))) == 1
    stocktake.prune(job.source, db=job.db)
    assert not list(job.folder.glob("second/*/*/*.zst"))[1:]  # a dictionary is kept
    assert whole_pages(job) < 30


def test_a_moved_store_is_missed_and_then_followed(job):
    use(job, "pages")
    job.quiet_run()
    pages = whole_pages(job)
    (job.folder / "pages").rename(job.folder / "moved")
    with pytest.raises(LedgerError, match=r"not in pages.*set `store`"):
        run_with_new_pages(job, "Monday")
    use(job, "moved")
    assert whole_pages(job) == pages
    run_with_new_pages(job, "Monday")
    use(job, None)
    assert whole_pages(job) == pages + 12


def test_two_ledgers_in_one_store_keep_their_own_pages(job):
    use(job, "pages")
    for banner in "Monday", "Tuesday", "Wednesday":
        run_with_new_pages(job, banner)
    pages = whole_pages(job)
    stocktake.copy(job.source, job.folder / "copy.db")
    stocktake.prune(job.source)
    job.db = str(job.folder / "copy.db")
    assert whole_pages(job) == pages


def test_lost_pages_are_reported(job):
    use(job, "pages")
    job.quiet_run()
    shutil.rmtree(next(job.folder.glob("pages/*/??")))
    assert "Pages that are missing" in stocktake.check(job.source).problems[0]
    assert stocktake.copy(job.source, job.folder / "copy.db").pages_missing > 0


def test_a_missing_bucket_fails_the_run_and_shows_no_key(job, bucket):
    use(job, "s3://absent/pages")
    with pytest.raises(LedgerError, match="s3://absent/pages") as raised:
        job.run()
    assert s3.SECRET not in str(raised.value)
    use(job, "pages")
    job.quiet_run()
    assert whole_pages(job) > 12


@pytest.mark.parametrize("store", ["ftp://127.0.0.1/pages", "s3://key:s3cr3t@pages/x"])
def test_other_addresses_are_refused_unquoted(job, store):
    use(job, store)
    with pytest.raises(SourceError, match=r"archive\.store") as raised:
        job.run()
    assert "s3cr3t" not in str(raised.value)
    assert not job.shop.visits
