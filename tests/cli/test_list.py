import json

import texcore
from texcore.descriptor import BUILT_IN


def test_table_names_every_descriptor(cli):
    done = cli("list")
    assert done.status == 0
    assert set(BUILT_IN) <= {line.split()[0] for line in done.out.splitlines() if line.strip()}


def test_json(cli):
    rows = {row["name"]: row for row in json.loads(cli("list", "--json").out)}
    assert list(rows) == list(BUILT_IN)
    assert rows["lbp"]["options"]["mapping"] == "u2"
    assert rows["blobs"]["distance"] == "l1"


def test_version(cli):
    assert cli("--version").out == f"texcore {texcore.__version__}\n"
