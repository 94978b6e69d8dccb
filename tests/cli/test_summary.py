"""What `onetake summary` prints."""

import json

from onetake import Registry
from onetake.cli.display import show
from onetake.tables import Table
from tests.support.processes import cli


def test_json_has_a_line_for_each_item_whatever_its_id_holds(tmp_path):
    ids = ['}, {"id":', "}, {", *map(str, range(1500))]
    with Registry(tmp_path / "results", items=ids) as registry:
        expected = registry.summary().to_dict()
    text = cli("summary", tmp_path / "results", "--json").stdout
    assert json.loads(text) == expected
    lines = [line.removesuffix(",") for line in text.splitlines()[-len(ids) - 2 : -2]]
    assert lines == [f"    {json.dumps(item)}" for item in expected["items"]]


def test_a_piped_table_lines_up_wide_characters(capsys):
    show([Table.of(["name", ">n", ""], [["日本語", 100, ""], ["a", 1, "[b]"]])])
    assert capsys.readouterr().out == "name      n\n日本語  100\na         1  [b]\n"
