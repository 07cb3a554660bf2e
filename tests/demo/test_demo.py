import shlex
from contextlib import chdir

import pytest
from click.testing import CliRunner
from support.job import causes, kinds

from stocktake.cli import main
from stocktake.demo import run_demo
from stocktake.model.errors import UsageError


@pytest.fixture(scope="module")
def days(tmp_path_factory):
    return {day.title: day for day in run_demo(tmp_path_factory.mktemp("demo")).days}


def test_stocktake_is_right_every_day_and_overwriting_is_not(days):
    assert [day.stocktake.errors for day in days.values()] == [0] * 9
    errors = [day.overwriting.errors for day in days.values()]
    assert errors == [0, 0, 31, 215, 215, 0, 115, 43, 0]


def test_the_repair_is_announced_and_recovers_the_sale_that_the_redesign_hid(days):
    assert days["A redesign"].stocktake.marked == 6
    assert "A repair is ready" in days["A redesign"].report.alerts[0].message
    day = days["A proved repair"]
    assert day.repair.replay.recovered == {"price": 430}
    before, sale, after = (row["value"] for row in day.recovered)
    assert sale < before == after


def test_only_trouble_raises_alerts(days):
    troubled = [title for title, day in days.items() if day.report.alerts]
    assert troubled == ["A bad day", "A redesign", "A bad parser edit", "A category goes dark"]
    assert causes(days["A bad parser edit"].report) == {("price", "parser")}
    assert "segment_drop" in kinds(days["A category goes dark"].report.alerts)
    assert days["A cap"].report.routes["search"].found == 215
    assert days["A real delisting"].report.items.gone == 3


def test_the_commands_that_it_suggests_work_and_an_earlier_demo_is_kept(tmp_path):
    (tmp_path / "stocktake-demo").mkdir()
    with chdir(tmp_path):
        shown = CliRunner().invoke(main, ["demo"])
        assert shown.exit_code == 0
        suggested = [line for line in shown.stdout.splitlines() if "stocktake-demo-2/" in line][1:]
        statuses = [CliRunner().invoke(main, shlex.split(line)[1:]).exit_code for line in suggested]
    assert statuses == [0] * 6
    assert list((tmp_path / "stocktake-demo").iterdir()) == []


def test_a_folder_with_files_in_it_is_refused(tmp_path):
    (tmp_path / "shop.toml").write_text("mine")
    with pytest.raises(UsageError, match="not empty"):
        run_demo(tmp_path)
    assert (tmp_path / "shop.toml").read_text() == "mine"
