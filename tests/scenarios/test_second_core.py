"""Pages that a second process parses give what this one would have read."""

import os
import signal
import time

import pytest
from support.shop import cut_in_price, sign_in_wall

from stocktake.collect import second_core


@pytest.fixture
def helpers(monkeypatch):
    """Starts the process at the first page, and notes its id and the pages that it was given."""
    started = []

    class Prompt(second_core._Helper):
        def __init__(self, source):
            super().__init__(source)
            self.pid, self.given = self._process.pid, 0
            started.append(self)
            while not self.ready:
                assert self._process.poll() is None
                time.sleep(0.01)

        def submit(self, reader, reply):
            self.given += 1
            if self.given == Prompt.last_page:
                os.kill(self.pid, signal.SIGKILL)
            return super().submit(reader, reply)

    Prompt.last_page, Prompt.started = None, started
    monkeypatch.setattr(second_core, "_Helper", Prompt)
    monkeypatch.setattr(second_core, "_has_second_core", lambda: True)
    monkeypatch.setattr(second_core, "_WORTH_SECONDS", 0)
    monkeypatch.setattr(second_core, "_WORTH_SHARE", 0)
    return Prompt


def test_values_and_faults_are_read_alike_and_the_process_ends(collected, helpers):
    job = collected(60)
    for product in job.shop.products.values():
        product.title += " (new)" * (product.sku < "LS-1025")
    job.shop.spoil(cut_in_price, "LS-1030")
    job.shop.spoil(sign_in_wall, "LS-1031")
    report = job.run()
    assert report.fields["price"].reasons == {"partial": 1, "auth_wall": 1}
    assert job.differences() == {}
    assert helpers.started[0].given >= 40
    for helper in helpers.started:
        with pytest.raises(ProcessLookupError):
            os.kill(helper.pid, 0)


def test_the_rows_of_an_api_are_read_alike(collected, helpers):
    job = collected(910, routes=("api",))
    helpers.started.clear()  # it is the changed rows that must go through the process
    for product in list(job.shop.products.values())[::50]:
        product.price += 1
    assert job.quiet_run().fields["price"].changed == 19
    assert job.differences() == {}
    assert any(helper.given for helper in helpers.started)


def test_a_killed_process_costs_no_page(new_job, helpers):
    helpers.last_page = 10
    job = new_job(60)
    assert job.quiet_run().items.new == 60
    assert helpers.started[0].given >= 10


def test_a_run_that_waits_for_the_site_starts_none(collected, helpers, monkeypatch):
    monkeypatch.setattr(second_core, "_WORTH_SHARE", 1.01)
    collected()
    assert helpers.started == []
