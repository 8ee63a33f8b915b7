"""Outputs that are too large to load are read in pieces, and give the same numbers."""

import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mpiga.fitness.calls import CallFailed
from mpiga.fitness.fail_if import FailText, raise_if_marked
from mpiga.fitness.outputs import Output
from mpiga.fitness.reading import json_keys, text_files

# VmHWM, unlike ru_maxrss, does not start from the parent's peak.
MEASURE = """
import json, re, sys
from pathlib import Path
from mpiga.fitness.fail_if import FailText, raise_if_marked
from mpiga.fitness.outputs import Output

def peak():
    return int(re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1]) / 1024

before, folder = peak(), Path(sys.argv[1])
values = [Output(file="out", **how).read(folder) for how in json.loads(sys.argv[2])]
raise_if_marked(folder, [FailText(text="FATAL")], ["out"], [])
print(json.dumps([values, peak() - before]))
"""
TEXT_WAYS = [{"after": "mass"}, {"pattern": r"mass = (\S+)"}, {"column": "v", "take": "max"}, {}]


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
@pytest.mark.parametrize(
    ("head", "filler", "foot", "ways"),
    [
        ("mass = 2.5\nt v\n", "1" + " " * 9996 + " 2\n", "3 2.5\nend\n2.5\n", TEXT_WAYS),
        ("mass = 2.5\n", "x" * 10_000, "\nt v\n3 2.5\nend\n2.5\n", TEXT_WAYS),
        ('{"a": [', f'"{"x" * 9997}",', '0], "b": {"c": 2.5}}', [{"key": "b.c"}]),
    ],
    ids=["many lines", "one long line", "json"],
)
def test_a_file_of_120_mb_is_not_held_in_memory(tmp_path, head, filler, foot, ways):
    with (tmp_path / "out").open("w") as file:
        file.writelines([head, *[filler] * 12_000, foot])
    printed = subprocess.check_output([sys.executable, "-c", MEASURE, tmp_path, json.dumps(ways)])
    (tmp_path / "out").unlink()
    values, megabytes = json.loads(printed)
    assert values == [2.5] * len(ways) and megabytes < 80


@pytest.mark.parametrize("block", range(1, 12))
def test_the_edge_of_a_block_changes_nothing(project, monkeypatch, block):
    monkeypatch.setattr(text_files, "BLOCK", block)
    monkeypatch.setattr(text_files, "MARGIN", 16)
    project.write("out", "mass = 1.25\nbiomass = 7\nmass = 30.5\nFATAL\nmass2 = 9\n 42.5 \n\n\n")
    for way in ({"after": "mass"}, {"pattern": r"^mass = (\S+)"}):
        assert Output(file="out", take="all", **way).read(project.folder).tolist() == [1.25, 30.5]
        assert Output(file="out", **way).explain(project.folder)[0].startswith("out, line 3:")
    assert Output(file="out").read(project.folder) == 42.5
    with pytest.raises(CallFailed, match="FATAL"):
        raise_if_marked(project.folder, [FailText(text="FATAL")], ["out"], [])


TEXTS = st.text('ab"\\,:[]{}é', max_size=6)
JSON = st.recursive(
    TEXTS | st.integers(),
    lambda inner: st.lists(inner) | st.dictionaries(TEXTS, inner),
    max_leaves=8,
)


@given(JSON, JSON, st.integers(2, 30), st.booleans())
def test_a_large_json_document_is_walked_rightly(tmp_path_factory, first, last, size, is_log):
    folder = tmp_path_factory.mktemp("json")
    document = json.dumps({"a": first, "b": [first, {"v": 2.5, "w": last}, last], "c": {"v": 9}})
    earlier_lines = '{"b": [0, {"v": 9}]}\n' if is_log else ""
    (folder / "out").write_text(earlier_lines + document + "\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_keys, "_LOADED", 8)
        patch.setattr(json_keys, "_SCANNED", size + 1)
        for key in ("b.1.v", "b.-2.v"):
            assert Output(file="out", key=key).read(folder) == 2.5
        (folder / "out").write_text(document[:-1])
        with pytest.raises(CallFailed, match="not valid JSON"):
            Output(file="out", key="b.1.v").read(folder)
