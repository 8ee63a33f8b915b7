"""Numbers out of a program's text."""

import pytest

from mpiga.fitness.calls import CallFailed
from mpiga.fitness.outputs import Output


def read(tmp_path, data, **how):
    (tmp_path / "log").write_bytes(data)
    return Output(file="log", **how).read(tmp_path)


@pytest.mark.parametrize(
    ("data", "value"),
    [
        (b"dose 1.0D+03", 1000),
        (b"dose = 3.78-101", 3.78e-101),
        (b"dose:-.5E+01\r\n", -5),
        (b"dose 1\r\n\xb5 dose (\xb5Sv) 2.5 +- 0.1\r\n", 2.5),
        ("dose: \x1b[32m\u22121.5\x1b[0m".encode(), -1.5),
        (b"dose [Sv/cm2] ..... 7.", 7),
        (b"dose\n----\n  4.5  0.1\n", 4.5),
    ],
)
def test_the_number_after_a_text(tmp_path, data, value):
    assert read(tmp_path, data, after="dose") == value


@pytest.mark.parametrize(
    "data",
    [
        b"dose ******* 3",
        b"dose = NaN 3",
        b"dose -Infinity 3",
        b"dose\nmass 3",
        b"mass 3",
        b"",
        b"dose 1.5E+",
        b"dose 1,5",
        b"dose NA +/- 0.02",
        b"dose 0.15E 03",
    ],
)
def test_a_missing_number_is_never_the_next_one(tmp_path, data):
    with pytest.raises(CallFailed, match="log has no number after 'dose'"):
        read(tmp_path, data, after="dose")


def test_patterns_keys_last_lines_and_missing_files(tmp_path):
    assert read(tmp_path, b"k=1 k=2d0 j=3", pattern=r"k=(\S+)") == 2
    assert read(tmp_path, b"k 1\r\n", pattern=r"k (\d)$") == 1
    assert read(tmp_path, b'{"a": {"b": [1, 2.5]}}', key="a.b.1") == 2.5
    assert read(tmp_path, b"step 1\n 42 \n\n") == 42
    with pytest.raises(CallFailed, match="did not write other"):
        Output(file="other").read(tmp_path)
