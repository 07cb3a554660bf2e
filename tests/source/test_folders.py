import pytest

from stocktake import SourceError, UsageError, load_source
from stocktake.source.folders import listed, load_sources

COMMON = """
item.key = "sku"
http = { rate = 5, retries = 1 }
fields = { sku = "p.sku", title = "h1", price = { select = "b", type = "price" } }
"""


def write(folder, **files):
    for name, text in files.items():
        (folder / f"{name}.toml").write_text(text)


def test_a_file_is_laid_over_the_one_that_it_extends(tmp_path):
    own = 'name = "a"\nextends = "common.toml"\nhttp.rate = 9\nfields.price.select = "i"'
    write(tmp_path, common=COMMON, a=own)
    source = load_source(tmp_path / "a.toml")
    assert (source.http.rate, source.http.retries) == (9, 1)
    assert (source.fields["price"].select, source.fields["price"].type) == ("i", "price")


def test_a_preset_lies_under_every_file_and_its_settings_merge(tmp_path):
    own = 'name = "a"\nextends = "common.toml"\npreset.site = "https://a.example"'
    write(tmp_path, common='preset.name = "shopify"\nfields.vendor = false', a=own)
    source = load_source(tmp_path / "a.toml")
    assert source.routes["api"].url.startswith("https://a.example/")
    assert "vendor" not in source.fields


@pytest.mark.parametrize(
    ("other", "said"),
    [('extends = "a.toml"', "leads back"), ("= 1", "b.toml is not valid TOML"), (None, "b.toml")],
)
def test_a_mistake_in_an_extended_file_names_it(tmp_path, other, said):
    write(tmp_path, a='name = "a"\nextends = "b.toml"', **({"b": other} if other else {}))
    with pytest.raises(SourceError, match=said):
        load_source(tmp_path / "a.toml")


def test_a_folder_gives_its_sources_and_one_bad_file_hides_no_other(tmp_path):
    own = 'name = "{}"\nextends = "common.toml"'.format
    write(tmp_path, common=COMMON, a=own("a"), b="feilds = 1", c=own("c"), d=own("A"))
    loaded, failures = load_sources([tmp_path, tmp_path / "a.toml"])
    assert [source.name for source in loaded] == ["a", "c"]
    assert [failure.source for failure in failures] == ["b.toml", "d.toml"]
    assert "called 'a' too" in str(failures[1].error)


def test_an_empty_folder_is_a_mistake(tmp_path):
    with pytest.raises(UsageError, match="no source file"):
        listed(tmp_path)
