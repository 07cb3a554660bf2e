import gzip
import json
import random

import openpyxl
import pytest
from click.testing import CliRunner

from stocktake.api.estimate import estimate
from stocktake.cli import main
from stocktake.coverage.planning import plan_route
from stocktake.intake.id_lists import read_ids
from stocktake.model.errors import UsageError

IDS = [f"00{number}" for number in range(731, 791)]


def lines(form="{}", end="\n"):
    return "".join(form.format(one) + end for one in IDS)


def drawn(seed, share=0.8):
    return random.Random(seed).sample(range(2_000), int(2_000 * share))


@pytest.mark.parametrize(
    "saved",
    [
        lines().encode(),
        lines(end="\r\n").encode("utf-8-sig"),
        lines(end="\r\n").encode("utf-16"),
        lines(end="\r").encode(),
        lines(" {}\xa0", "\n\n").encode(),
        lines('"{}"').encode(),
        lines('="{}"').encode(),
        lines("{},,").encode(),
        f"SKU\n{lines()}".encode(),
        f"Artikelnummer\n{lines()}".encode(),
        f"Export of 2027-01-05\n\nProduct ID\n{lines()}\nTotal: 60\n".encode(),
        f"sep=;\nname;sku\n{lines('Lamp, red;{}')}".encode(),
        lines('{{"title": "Lamp", "sku": "{}"}}').encode(),
        gzip.compress(lines().encode(), mtime=0),
        ("sku\tprice\n" + lines("{}\t9,99")).encode("utf-16"),
    ],
)
def test_lists_as_people_save_them(tmp_path, saved):
    (path := tmp_path / "ids.txt").write_bytes(saved)
    assert read_ids(path).ids == IDS


def test_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    for row in [["Stock list"], [], ["Name", "EAN"], *(["Lamp", 400 + n] for n in range(30))]:
        book.active.append(row)
    book.save(path := tmp_path / "ids.xlsx")
    assert read_ids(path).ids == [str(400 + n) for n in range(30)]


def test_words_and_addresses_are_ids_as_they_stand(tmp_path):
    for ids in ["red lamp", "blue lamp", "rug", "oak table"], ["/p/1", "/p/2?c=1,2", "/p/3"]:
        (path := tmp_path / "ids.txt").write_text("\n".join(ids))
        assert read_ids(path).ids == ids


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (b"", "empty"),
        (b"sku\n", "no ids"),
        (b"\x89PNG\0\0", "not text"),
        (b"a1\ncaf\xe9\n", "line 2.*--encoding"),
        (b"4.00638E+12\n4.00639E+12\n", "rounded"),
        (lines("{},7").encode(), "several columns.*--column 1"),
        (b'{"sku": "a"}\n{"sku', "JSON"),
    ],
)
def test_a_file_that_would_be_misread_is_refused(tmp_path, saved, cause):
    (path := tmp_path / "ids.txt").write_bytes(saved)
    with pytest.raises(UsageError, match=f"ids.txt.*{cause}"):
        read_ids(path)


def test_a_column_is_chosen_by_header_or_position(tmp_path):
    (path := tmp_path / "ids.csv").write_text("ours,theirs\n" + lines("x,{}"))
    assert read_ids(path, "Theirs").ids == read_ids(path, "2").ids == IDS


def test_ids_that_lost_their_zeros_in_one_list_are_pointed_out():
    with pytest.raises(UsageError, match="spell them alike"):
        estimate([IDS, [one.lstrip("0") for one in IDS]])


def test_ids_that_only_look_alike_stay_apart():
    ids = [*IDS, "731", "9007199254740992001", "9007199254740992002"]
    assert estimate([ids, ids + ids]).seen == len(ids)


@pytest.mark.parametrize("lists", [2, 3, 5])
def test_independent_lists_hold_the_truth(lists):
    given = [drawn(seed) for seed in range(lists)]
    coverage = estimate(map(iter, given))
    assert coverage.seen == len(set().union(*given))
    assert coverage.size.low <= 2_000 <= coverage.size.high


def test_lists_of_one_popular_head_are_refused():
    rng = random.Random(1)
    heads = [sorted(range(5_000), key=lambda i: i + rng.gauss(0, 99))[:1_000] for _ in range(2)]
    assert estimate(heads).grade == estimate(heads, 5_000).grade == "refused"


@pytest.mark.parametrize("call", [([IDS],), ([1, 2],), ([IDS, IDS], 0), (["a.txt", "./a.txt"],)])
def test_misuse(call):
    with pytest.raises(UsageError):
        estimate(*call)


def test_the_command(tmp_path):
    files = [tmp_path / "a.txt", tmp_path / "[bold]b.txt"]
    for seed, path in enumerate(files):
        path.write_text("\n".join(map(str, drawn(seed))))
    words = ["estimate", *map(str, files)]
    done = CliRunner().invoke(main, [*words, "--total", "2000", "--json"])
    assert (done.exit_code, json.loads(done.stdout)["grade"]) == (0, "corroborated")
    done = CliRunner().invoke(main, [*words, "--total", "2600"])
    assert done.exit_code == 3
    assert "refused" in done.stdout
    assert CliRunner().invoke(main, ["estimate", str(files[0]), "missing.txt"]).exit_code == 2


def test_a_plan_gives_the_overlap_and_the_interval():
    plan = plan_route(20_000, first=4_000, second=4_000)
    assert (plan.routes[0].overlap, round(plan.routes[0].margin, 3)) == (800, 0.055)
    assert not plan.warnings
    probe = plan_route(20_000, probe=400, density=0.25).probes[0]
    assert (probe.requests, probe.best_low) == (1_600, 0.9908)


def test_a_plan_warns_of_a_single_digit_overlap():
    words = ["plan", "--size", "200000", "--budget", "1000", "--per-request", "24", "1"]
    assert "single digits" in CliRunner().invoke(main, words).stdout
