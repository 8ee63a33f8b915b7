"""Numbers out of a program's text."""

import pytest

from mpiga.errors import BadInput
from mpiga.fitness.calls import CallFailed
from mpiga.fitness.outputs import TAKES, Output, read_output
from mpiga.fitness.reading.text_files import tail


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


@pytest.mark.parametrize(
    ("text", "label", "value"),
    [
        ("HEAT (1/m2/s) = 8.25", "HEAT", 8.25),
        ("HEAT 1/m2/s = 8.25", "HEAT", 8.25),
        ("g2 = 1.5\ng20 = 4.5\nlog2 = 3", "g2", 1.5),
        ("Cl:\t0.8\t0.7\nCl(f):\t0.5\nCl/Cd: 30\nmax(Cl) = 2\nCl-x 4\nCl[0] 1", "Cl", 0.8),
        ("Cl: 0.8\nCl(f): 0.5", "Cl(f)", 0.5),
        ("mass 12 kg", "mass", 12),
        ("mass=12kg", "mass", 12),
        ("speed: 3m/s", "speed", 3),
        ("yield: 93.5%", "yield", 93.5),
        ("mass of CO2 = 4.5", "mass", 4.5),
        ("the mass is 4", "mass", 4),
        ("mass,4.5", "mass", 4.5),
        ('{"mass": 4.5, "b": 2}', "mass", 4.5),
        ("| mass | 4.5 | kg |", "mass", 4.5),
        ("mass.......4.5", "mass", 4.5),
        ("│ mass │ 4.5 │", "mass", 4.5),
        ("mass ≈ 4.5", "mass", 4.5),
        ("cost: €4.5", "cost", 4.5),
        ("cells\t12\t500", "cells", 12),
        ("time = 5 min", "time", 5),
        ("  1 F= -.25E+01 E0= -.26E+01  d E =-.1E+00", "F=", -2.5),
        ("E 1.5\nE-2.5", "E", -2.5),
        ("a = 1, mass = 4.5, b = 2", "mass =", 4.5),
        ("mass 1\rmass 2\r", "mass", 2),
        ("The total mass is:\n\n  4.5\nnext 3", "total mass", 4.5),
        (" Combined k-effective  = 1.02340 +/- 0.00110", "k-effective", 1.0234),
        ("   Absorption Rate      1.5e-05 +/- 2e-07", "Absorption Rate", 1.5e-5),
        (" | the final combined keff = 0.99 with a standard deviation of 0.001 |", "keff", 0.99),
        (" SCF Done:  E(RHF) =  -76.01  A.U. after 9 cycles", "SCF Done", -76.01),
        ("Loop time of 1.25 on 4 procs for 100 steps", "Loop time", 1.25),
        ("rise     =  6.5e-06 targ=  7.5e-06 trig=  1e-06", "rise", 6.5e-6),
        ("peak: MAX(v(out))=2.5 FROM 0 TO 0.001", "peak", 2.5),
    ],
)
def test_a_label_is_whole_words_and_its_number_stands_alone(tmp_path, text, label, value):
    assert read(tmp_path, text.encode(), after=label) == value


@pytest.mark.parametrize(
    ("text", "label", "advice"),
    [
        ("# t\tCl\tCm\n1\t0.5\t0.1\n", "Cl", 'column = "Cl"'),
        ("  a    CM\n ---- ----\n 2.0  0.1\n", "CM", 'column = "CM"'),
        ("Energy first, last =\n  -1.5  -2.5\n", "last =", "Add column"),
        ("load\n1.5\n2.5\n", "load", "Add column"),
        (" forces (fx,fy) for set A and time  0.1E+01\n\n  7  2.5  0.5\n", "set A", "add column"),
        ("Force first, last = 12.5 0.003", "last =", "pattern"),
        ("bw = 5\n meas ac bw when vdb(o)=3 failed!\n", "bw", "measurement failed"),
        ("bw = 5\n meas ac bw when vdb(o)=3 failed!\n", "bw =", "measurement failed"),
        (" trise= failed  targ= 2.0", "trise", "failed"),
        ("bw: mag(v(out))=1 AT 2e6", "bw", "pattern"),
        (" trise= 250.0p  targ= 2.0n", "trise", 'notation = "spice"'),
        ("cap = 10uF", "cap", 'notation = "spice"'),
        ("mass(kg) = 4", "mass", r"mass\(kg\)"),
        ("drag at step 3 = 0.5", "drag", "pattern"),
        ("computing drag for 100 cells", "drag", "pattern"),
        ("drag not converged, residual = 0.5", "drag", "not converged"),
        ("drag =   lift = 0.5", "drag", "lift"),
        ("drag,,0.5", "drag", "0.5"),
        ("force = (1.5 2.5 3.5) 4", "force", "pattern"),
        ("force = [1.5]", "force", "pattern"),
        ("mode 2: 50.5", "mode", "pattern"),
        ("Re = 2.000 e 6", "Re", "pattern"),
        ("took 12:30:05", "took", "pattern"),
        ("real\t0m1.500s", "real", "pattern"),
        ("took 1h2m3s", "took", "pattern"),
        ("took 2 min 5 s", "took", "pattern"),
        ("RUN TIME: 0 days 0 hours 1 minutes", "RUN TIME", "pattern"),
        ("drag = 0.3\ndrag computed in 2.5 s", "drag", "pattern"),
        ("share 3/4", "share", "pattern"),
        ("range 100-200", "range", "pattern"),
        ("load 10³", "load", "pattern"),
        ("mode 2: *****", "mode", "pattern"),
        ("mesh 3D", "mesh", "pattern"),
        ("cells 12 500", "cells", "pattern"),
        ("gap = - 5", "gap", "- 5"),
        ("gap < 5", "gap", "< 5"),
    ],
)
def test_a_doubtful_number_fails_and_says_what_to_write(tmp_path, text, label, advice):
    with pytest.raises(CallFailed, match=advice):
        read(tmp_path, text.encode(), after=label)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("250.1234p", 2.501234e-10),
        ("1meg", 1e6),
        ("1MEG", 1e6),
        ("1.5x", 1.5e6),
        ("1m", 1e-3),
        ("10uF", 1e-5),
        ("10µF", 1e-5),
        ("-4.7kOhm", -4700),
        ("2A", 2),
        ("2a", 2e-18),
        ("5V", 5),
        ("1e-3", 1e-3),
    ],
)
def test_spices_scales(tmp_path, text, value):
    data = f"t v\n0 {text}\nv = {text}\n{text}\n".encode()
    ways = [{"after": "v"}, {"pattern": r"= (\S+)"}, {"column": "v"}, {}]
    assert [read(tmp_path, data, notation="spice", **way) for way in ways] == [value] * 4


@pytest.mark.parametrize(
    ("text", "label"), [("T = 300K", "T"), ("wall time (all): 300ms of 9ms", "wall time")]
)
def test_a_unit_like_a_scale_is_read_by_the_pattern_that_is_advised(tmp_path, text, label):
    with pytest.raises(CallFailed, match="pattern = '") as failure:
        read(tmp_path, text.encode(), after=label)
    pattern = str(failure.value).split("pattern = '")[1].split("'")[0]
    assert read(tmp_path, text.encode(), pattern=pattern) == 300


@pytest.mark.parametrize("text", ["3MHz", "4k7", "617 ps", "1.5e"])
def test_a_doubtful_scale_fails(tmp_path, text):
    with pytest.raises(CallFailed, match=text):
        read(tmp_path, f"v = {text}".encode(), after="v", notation="spice")


@pytest.mark.parametrize("way", [{"after": "v"}, {"pattern": r"v = (\S+)"}])
def test_take_chooses_among_matches_and_skips_no_bad_one(tmp_path, way):
    data = b"v = 2\nv = 9\nv = 1\nv = 4\n"
    taken = [read(tmp_path, data, take=take, **way) for take in TAKES]
    assert taken[:5] == [4, 2, 1, 9, 4] and taken[5].tolist() == [2, 9, 1, 4]
    with pytest.raises(CallFailed, match="nan"):
        read(tmp_path, b"v = nan\n" + data, take="min", **way)


def test_a_pattern_that_stops_before_an_exponent_fails(tmp_path):
    with pytest.raises(CallFailed, match="leaves out the exponent"):
        read(tmp_path, b"v = 1.5e-05", pattern=r"v = ([\d.]+)")
    assert read(tmp_path, b"v = 1.5e-05", pattern=r"v = ([\d.]+)e") == 1.5
    assert read(tmp_path, b"v = 1.5eV", pattern=r"v = ([\d.]+)") == 1.5


def test_an_array_is_of_floats_and_has_a_limit(tmp_path):
    array = read(tmp_path, b'{"a": [1, 2, 3]}', key="a")
    assert array.dtype == float and array.tolist() == [1, 2, 3]
    assert read(tmp_path, b'{"a": [1, 7, 3]}', key="a", take="max") == 7
    assert read(tmp_path, b"1\n" * 10_000, column=1, take="all").shape == (10_000,)
    with pytest.raises(CallFailed, match="more than 10,000"):
        read(tmp_path, b"1\n" * 10_001, column=1, take="all")
    for bad in (b"[1, null]", b"[1, NaN]", b"[[1]]", b"[]", b"[true]"):
        with pytest.raises(CallFailed, match="no number under the key"):
            read(tmp_path, b'{"a": %s}' % bad, key="a")


@pytest.mark.parametrize(
    ("pattern", "names"),
    [
        ("step_*.txt", ["step_9.txt", "step_0010.txt", "step_100.txt"]),
        ("post/*/f", [f"post/{time}/f" for time in ("-5", "0", "1e-05", "0.25", "0.5", "2", "10")]),
        ("a[1].txt", ["a[1].txt"]),
        ("run[1]/?.txt", ["run[1]/1.txt", "run[1]/2.txt"]),
        ("[0-9]*/f", ["3/f", "20/f"]),
    ],
)
def test_of_several_files_the_last_in_natural_order_is_read(project, pattern, names):
    project.write("a1.txt", "-1").write("constant/f", "-1").write("run1/9.txt", "-1")
    with pytest.raises(CallFailed, match="did not write"):
        Output(file=pattern.replace("run[1]", "none")).read(project.folder)
    for value, name in enumerate(names):
        assert Output(file=pattern).read(project.write(name, str(value)).folder) == value
        assert tail(project.folder, [pattern]) == f"End of {name}:\n  {value}"


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
def test_utf_16_is_named(tmp_path, encoding):
    with pytest.raises(CallFailed, match="log is UTF-16"):
        read(tmp_path, "peak=2.5\r\n".encode(encoding), after="peak")


@pytest.mark.parametrize(
    ("how", "first", "line", "marked"),
    [
        ({"after": "v"}, "line 3: the last of 2 matches", "v = 2 of 2", "    ^"),
        ({"after": "v", "take": "max"}, "line 2: the max of 2 matches", "v = 7.5", "    ^^^"),
        ({"pattern": r"of (\d)"}, "line 3: the only match", "v = 2 of 2", "         ^"),
        ({"column": "b", "take": "min"}, "line 6: the min of 3 rows", "1.5 1.5", "    ^^^"),
        (
            {"after": "table", "column": 1},
            "line 7: the last of 3 rows, under the only match",
            "3 4",
            "^",
        ),
    ],
)
def test_explain_points_at_the_number(project, how, first, line, marked):
    project.write("out", "start\nv = 7.5\nv = 2 of 2\na b [table]\n0 9\n1.5\t1.5\n3 4\n")
    explained = Output(file="out", **how).explain(project.folder)
    assert explained == [f"out, {first}", f"  {line}", f"  {marked}"]


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ({"column": 0}, ">= 1"),
        ({"column": "a", "key": "b"}, "takes one of"),
        ({"column": 1, "after": ""}, "with some text"),
        ({"after": "a", "take": "maxi"}, "Did you mean max"),
        ({"take": "max"}, "take needs"),
        ({"notation": "si"}, "not known"),
        ({"file": "a**b"}, "must stand alone"),
    ],
)
def test_a_mistaken_output_is_refused(table, words):
    with pytest.raises(BadInput, match=words):
        read_output(table, "fitness.outputs.a")
