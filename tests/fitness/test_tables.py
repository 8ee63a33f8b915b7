"""Columns of a program's tables, and of a file of starting designs."""

import pytest

import mpiga
from mpiga.fitness.calls import CallFailed
from mpiga.fitness.outputs import Output
from mpiga.fitness.reading import tables
from mpiga.genomes.read import read_genome
from mpiga.settings.spreadsheet import read_designs

STEPS = """
 forces (fx,fy) for set A and time  0.1000000E+01

         7  9.000000E+00  9.000000E+00

 forces (fx,fy) for set A and time  0.2000000E+01

         7  0.000000E+00  1.500000E+00
         8  0.000000E+00  2.500000E+00

 displacements (vx,vy) for set A and time  0.2000000E+01

         7  8.000000E+00  8.000000E+00
"""
PAGE = "Index   time    v(out)   \n" + "-" * 30 + "\n"
RUNS = """thermo_style custom step temp pe
Per MPI rank memory allocation (min/avg/max) = 3.1 | 3.1 | 3.1 Mbytes
   Step   Temp   PotEng
      0    1.5   -6.1
WARNING: Bond atoms 3 4 missing (src/bond.cpp:50)
Loop time of 0.5 on 1 procs for 0 steps with 32 atoms

Section |  min time  |  avg time
---------------------------------
Pair    | 0.1        | 0.1
Nlocal:  32 ave 32 max 32 min
Histogram: 1 0 0 0
   Step   Press   Volume
      0    9   9
Loop time of 0.5 on 1 procs for 0 steps with 32 atoms
   Step   PotEng   Temp
      0    -6.2   2.5
Loop time of 0.5 on 1 procs for 0 steps with 32 atoms
"""
NODES = """ THE FOLLOWING TABLE IS PRINTED FOR NODES BELONGING TO NODE SET TIP

    NODE FOOT-   U1          U2
         NOTE

      11       9.000E+00   1.500E+00
      12       9.000E+00   2.500E+00

 MAXIMUM       9.000E+00   2.500E+00
 AT NODE              11          12
"""
BOXED = "+-----------+\n| Iter|   CD|\n+-----------+\n|    0|  1.5|\n|    1|  2.5|\n"


def column(tmp_path, text, name, after=None):
    (tmp_path / "out").write_bytes(text.encode())
    return Output(file="out", column=name, after=after, take="all").read(tmp_path).tolist()


@pytest.mark.parametrize(
    ("text", "name", "after"),
    [
        ("t,v\n0,1.5\n1,2.5", "v", None),
        ("t,v\n0,1.5\n1,2.5\n", 2, None),
        ("\ufeffv;t\r\n1,5;0\r\n;\r\n2,5;1\r\n", "v", None),
        ('t,v\n0,"1,5"\n1,"2,5"\n', "v", None),
        ("t v\n0,5 1,5\n1,5 2,5\n", "v", None),
        ("t v\n0,5 1,5\n1,5 2,5\n", 2, None),
        ("v\n1,5\n2,5\n", "v", None),
        ("t,a,v\n0,,1.5\n1,,2.5\n", "v", None),
        ("t\ta\tv\n0\t\t1.5\n1\t7\t2.5\n", "v", None),
        (",v\n0,1.5\n1,2.5\n", "v", None),
        ("t,v,\ns,V,\n0,1.5,\n1,2.5,\n", "v", None),
        ('case,v\n"a, b",1.5\nc,2.5\n', "v", None),
        ("case v\nhot 1.5\ncold 2.5\n\nAll done\n", "v", None),
        ('"Iter",   "rms[P]"  ,   "CD"   \n  0,  -3.1,  1.5\n  1,  -4.1,  2.5\n', "CD", None),
        ("# U : 15\n#\n# Time  \tCl(f) \tCl  \n1  \t9\t1.5\n2  \t9\t2.5\n", "Cl", None),
        ("# Time\t(fx fy fz)\n1\t(9 1.5 9)\n2\t(9 2.5 9)\n", "fy", None),
        ("1\t((9 1.5 9) (9 9 9))\n2\t((9 2.5 9) (9 9 9))\n", 3, None),
        ("%id kind v\n1 NO_ID 1.5\n2 NO_ID 2.5\n", "v", None),
        (" 1 1 Reynolds number fixed\n M = 0.0\n\n a  CL\n -- ---\n 0 1.5\n 1 2.5\n", "CL", None),
        (" 1 1 Reynolds number fixed\n M = 0.0\n\n a  CL\n -- ---\n 0 1.5\n 1 2.5\n", 2, None),
        ("Time (s) Force (N) Gap (m)\n0 1.5 9\n1 2.5 9\n", "Force", None),
        ("Time [s],Force [N]\n0,1.5\n1,2.5\n", "Force [N]", None),
        ("Load step   Max u\n        1     1.5\n        2     2.5\n", "Max u", None),
        ('("Step" "flow time" "cd")\n1 0.1 1.5\n2 0.2 2.5\n', "cd", None),
        ("t v\n(s) (V)\n0 1.5\n1 2.5\n", "v", None),
        (f"{PAGE}0\t0.0\t1.5\t\n\f\n{PAGE}1\t0.1\t2.5\t\n", "v(out)", None),
        (f"Transient\n{PAGE}0\t0.0\t1.5\t\n\f\n{PAGE}1\t0.1\t2.5\t\n", 3, "Transient"),
        ("A\nt v\n0 9\nB\nt v\n0 1.5\n\nt v\n1 2.5\nC\nt v\n0 9\n", "v", "B"),
        ("# t v\n0 1.5\n# t w\n0 9\n# v t\n2.5 0\n", "v", None),
        ("#####\nt,v\n#DIV/0!,1.5\n### a remark\n1,2.5\n", "v", None),
        ("i t v\n0\t0\t1.5\n1\t1\t2.5\nAC at 12\ni z\n0\t0.5,\t0.1\n", "v", None),
        ("nps mean\n10 1.5\n20 2.5\n\n ************\n dump no. 2\n", "mean", None),
        ("x\n  time  voltage\n         out\n  0.  1.5\n  1.  2.5\ny\n", "voltage", None),
        ("could not find v here\n\n amp\nRun on May 4 2020\nt v\n0 1.5\n1 2.5\n", "v", None),
        ("Computing v now\nStep 9 done\nt v\n0 1.5\n1 2.5\n", "v", None),
        ("Computing v now\nt w(a) x\n9 9 9\n\nt v\n0 1.5\n1 2.5\n", "v", None),
        ("Node   V\nin   1.5\n\nRows : 1\n\tNode   V\n\t----\t--\n\tin   2.5\n", "V", None),
        ("2020-05-04 12:00:00,1.5\n2020-05-04 12:00:01,2.5\n", 2, None),
        ("t v\n0 1.5\n1 2.5\n\n# t w\n0 9\n", "v", None),
        ("┏━━━┳━━━━━┓\n┃ t ┃ v   ┃\n┡━━━╇━━━━━┩\n│ 0 │ 1.5 │\n│ 1 │ 2.5 │\n└───┴─────┘", "v", None),
        ("| case | v |\n| hot | 1.5 |\n+-----+-----+\n| cold | 2.5 |\n", "v", None),
        ("Step 3\n0 1.5\n1 2.5\n", 2, "Step"),
        ("Run 2020-05-04 12:00\n0 1.5\n1 2.5\n", 2, "Run"),
        (STEPS, 3, "forces"),
        (RUNS, "Temp", None),
        (NODES, "U2", None),
        (NODES, 3, "NODE SET TIP"),
        (BOXED, "CD", None),
    ],
)
def test_a_column_in_many_layouts(tmp_path, text, name, after):
    assert column(tmp_path, text, name, after) == [1.5, 2.5]


@pytest.mark.parametrize(
    ("text", "name", "after", "words"),
    [
        ("t v\n0 1.5\n1 *****\n", "v", None, r"\*\*\*"),
        ("t v\n0 NaN\n1 2.5\n", "v", None, "NaN"),
        ("t v\n0 1.5\n1 inf\n", 2, None, "inf"),
        ("t v\n0 failed\n1 2.5\n", "v", None, "failed"),
        ("t,v\n0,1.5\n1,\n", "v", None, "nothing"),
        ("t v w\n0 1.5 7\n1 2.", "v", None, "cut short"),
        ("t v\n0 1.50e-03\n1 2.50", "v", None, "cut short"),
        ("t v w\n0 1.5 7\n1 2.5-7.5\n", "v", None, "unlike"),
        ("t v\n0 1.5\nLoop ended\nt v\n", "v", None, "no rows"),
        ("t v\n0 1.5\nremeshing 3 cells\n1 2.5\n", "v", None, "between rows"),
        ("t,v\n0,1,5\n", "v", None, "do not pair"),
        ("t,v\n0,1,5\n", 2, None, "decimal commas"),
        ("v\n1,5\n", 1, None, "decimal commas"),
        ("case,v\nhot,\ncold,2.5\n", "v", None, "row without a number"),
        ("case,v\nhot,failed\ncold,2.5\n", 2, None, "row without a number"),
        ("t\tv\n0\t1,500\n", "v", None, "thousands"),
        ("Load step Max stress\n1 2.5\n", "stress", None, "do not pair"),
        ("Load step     v\n        1   2.5   9.5\n", "v", None, "do not pair"),
        ("a b    c    d\n1 2         4\n", "c", None, "do not pair"),
        (f"{PAGE}0\t1.0\t0.5,\t0.1\t\n", "v(out)", None, "do not pair"),
        ("t v t w\n0 1 0 2\n", "t", None, "column = 1"),
        ("t v(r)\n0 1\n", "v", None, "no table"),
        ("t v\n0 1.5\n1.0E+", "v", None, "cut short"),
        ("t,v\n0,1.5\nTotal,1.5\n", "v", None, "summary"),
        ("case,v\nhot,1.5\nTotal,1.5\n", "v", None, "summary"),
        ("case v\nhot 1.5\n\nElapsed: 9.5\n", "v", None, "summary"),
        ("v a b\n1.5 0 0\n2.5 0 0\n17 iterations done\n", "v", None, "unlike"),
        ("1 2.0E+00-3.0E+00 4.0E+00\n", 3, None, "run together"),
        ("1 2.0****** 4.0\n", 3, None, "run together"),
        ("Force 1 2 3\nMoment 4 5 6\n", 2, "Force", "beside the label"),
        ("t v\n0 1\n", 3, None, "only 2 cells"),
        (STEPS, 2, None, "several tables"),
        ("stresses at 1.0\n\nforces at 1.0\n\n 1 2.5\n", 2, "stresses", "in place of a table"),
    ],
)
def test_a_bad_table_never_gives_another_cell(tmp_path, text, name, after, words):
    with pytest.raises(CallFailed, match=words):
        column(tmp_path, text, name, after)


@pytest.mark.parametrize(("heading", "name"), [("", 3), ("t v\n", "v")])
def test_a_row_too_long_to_read_is_not_read_in_part(tmp_path, heading, name):
    with pytest.raises(CallFailed, match="row is longer than"):
        column(tmp_path, heading + "1.25 " * 200_000, name)


def started(project, text):
    """The first generation of a run whose file of starting designs holds this text."""
    project.write("m.py", "def f(d): return 1").write("old.dat", text)
    project.write(
        "run.toml",
        """
        fitness = { function = "m.py:f", goal = "minimize" }
        algorithm = { population = 2, start = "old.dat" }
        stop.generations = 1
        genome.genes.span = { kind = "real", low = 0, high = 9 }
        genome.genes.chord = { kind = "real", low = 0, high = 9 }
        """,
    )
    return [(d["span"], d["chord"]) for d in project.run().generation(0).genomes]


@pytest.mark.parametrize(
    "text",
    [
        "%eval_id interface    chord    span\n1      NO_ID     2     1.5\n2      NO_ID    4    3\n",
        "# span chord\n# ---- -----\n1.5D+00 2\n\n# span chord\n3 4\n",
        '"run name" span (m) chord (m)\n"first try" 1,5 2\nsecond 3 4\n',
        "# span,chord\n----,-----\n1.5,2\n# a remark\n# span,chord\n3,4\n",
    ],
)
def test_starting_designs_in_a_solvers_layouts(project, text):
    assert started(project, text) == [(1.5, 2), (3, 4)]


@pytest.mark.parametrize(
    ("text", "words"),
    [("id span chord\n1 2 3\n2 3\n", "row 3 has 2 cells"), ("run id span chord\n1 2 3\n", "span")],
)
def test_a_starting_design_is_never_shifted(project, text, words):
    with pytest.raises(mpiga.BadInput, match=words):
        started(project, text)


@pytest.mark.parametrize("separator", [",", ";", " "])
def test_a_wide_file_takes_a_few_steps_for_each_column(tmp_path, monkeypatch, separator):
    count = 16_000
    folded = []
    fold = tables.fold

    def counted(name):
        folded.append(name)
        assert len(folded) < 30 * count
        return fold(name)

    monkeypatch.setattr(tables, "fold", counted)
    rows = [f"X[{n}]" for n in range(count)], map(str, range(count))
    (tmp_path / "wide").write_text("\n".join(map(separator.join, rows)))
    genome, _ = read_genome({"kind": "real", "length": count, "low": 0, "high": count})
    (design,) = read_designs(tmp_path / "wide", genome, [])[0].values()
    assert design == [*range(count)]
