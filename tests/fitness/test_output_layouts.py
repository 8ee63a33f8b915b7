"""In any layout, among any decoys, an output is the number that was printed, or a failure."""

import tempfile
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from mpiga.fitness.calls import CallFailed
from mpiga.fitness.outputs import Output

FORMATS = ["{:.6e}", "{:.4E}", "{:.5f}", "{!r}", "{:+.3e}", "{:.6g}"]
BAD_CELLS = ["*******", "NaN", "-nan", "inf", "N/A", "failed", "1.5E+", "1.#QNAN", ""]

# In these, L is the label, V its number, and D a decoy, which is never equal to V.
ORDINARY_LINES = [
    "L V", "L=V", "L: V", "  L   =   V kg", "L = Vkg", "L (1/m2/s) = V", "L [m^2] ..... V",
    "L\tV\tD", "L = V +/- D", "a = D, L = V, b = D", "step 3: L = V", "| L | V |", "L\n  V",
    "L in kg = V", "\x1b[1mL\x1b[0m = \x1b[32mV\x1b[0m", '"L": V,', "L (case 2) V", "L = V at= D",
]  # fmt: skip
AWKWARD_LINES = [
    "a L b\nD V D", "a,L\nD,V", "a   L\n--- ---\nD V", "L first, last = D V", "L at step 3 = V",
    "L at t=D is V", "L for set A and time D\n\n 7 V D", "L:\nD D V", "L\nD\nV", "L 2: V",
    "L = (D D) V", "L x 10^3 = V", "L 1/s V", "L of 2 parts: V", "L was D, now = V",
    "L after 20 cycles V", "L [D] V", "L (D", "L 2-norm V", "L 3d V", "L, limit D, is V",
]  # fmt: skip
DECOY_LINES = [
    "L0 = D", "L(r) = D", "xL D", "L_max: D", "L/b = D", "max(L) = D", "L[2] D", "L.min = D",
    "other = D", "", "Finished in D s", "b/L D", "L-2 D",
]  # fmt: skip
SENTENCES = [
    "Computing Cd now\n", "Mach = 0.3\n", "\n", "# Cd ref : 12\n", "Step 12 done\n", "  wing\n",
    "meas ac x find Cd at=12 failed!\n", "AC Analysis Mon Jan 14 20:27:02 2020\n",
]  # fmt: skip


def printed(low, high):
    """Texts of numbers whose size lies in a range."""
    return st.builds(
        lambda size, sign, style: style.format(sign * size),
        st.floats(low, high),
        st.sampled_from([1, -1]),
        st.sampled_from(FORMATS),
    )


VALUES, DECOYS = printed(0.001, 0.9), printed(11, 99)
LINE_ENDS = st.sampled_from(["\n", "\r\n"])
LABELS = st.sampled_from(["Cd", "f1", "total mass", "v(out)", "k-eff"])


def read(text, line_end, **how):
    """The result, or None for a failure."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "out").write_bytes(text.replace("\n", line_end).encode())
        try:
            return Output(file="out", **how).read(Path(folder))
        except CallFailed:
            return None


@settings(max_examples=600)
@given(
    st.sampled_from(ORDINARY_LINES + AWKWARD_LINES),
    LABELS,
    VALUES | st.sampled_from(BAD_CELLS[:-1]),
    DECOYS,
    st.lists(st.sampled_from(DECOY_LINES), max_size=4),
    LINE_ENDS,
)
def test_a_label_gives_its_number_or_fails(line, label, value, decoy, others, line_end):
    if label.endswith(")"):  # it has no word's end to respect
        others = [other for other in others if not other.startswith("L")]
    text = "\n".join(["L = D", *others, line, *others, ""])
    text = text.translate({ord("L"): label, ord("V"): value, ord("D"): decoy})
    result = read(text, line_end, after=label)
    right = None if value in BAD_CELLS else float(value)
    assert result == right or (result is None and line in AWKWARD_LINES), text


@st.composite
def tables(draw):
    """A table's text, its wanted column's cells, and whether it is an ordinary one."""
    width, height = draw(st.integers(2, 5)), draw(st.integers(1, 6))
    place = draw(st.integers(0, width - 1))
    separator = draw(st.sampled_from([" ", "   ", ",", ", ", ";", "\t", " | "]))
    padding = draw(st.sampled_from([0, 26]))
    style = draw(st.sampled_from(["{}", '"{}"', "{} (m)", "{} [kg/s]", "peak {}"]))
    names = ["Cd(r)", "Cd2", "t", "xCd", "Cl"][:width]
    titles = [style.format(name) for name in names]
    titles[place] = "Cd" if style == "peak {}" else style.format("Cd")
    rows = [[draw(VALUES if n == place else DECOYS) for n in range(width)] for _ in range(height)]
    damage = draw(st.sampled_from([None, None, "cell", "cut"]))
    if damage == "cell":
        draw(st.sampled_from(rows))[place] = draw(st.sampled_from(BAD_CELLS))
    cells = [row[place] for row in rows]
    if damage == "cut":
        rows.append([draw(DECOYS) for _ in range(width - 1)])
    heading, *lines = (
        separator.join(cell.rjust(padding) for cell in row) for row in [titles, *rows]
    )
    heading = draw(st.sampled_from(["", "# ", "%"])) + heading
    heading += draw(st.sampled_from(["", "\n" + "-" * 40]))
    if height > 2 and draw(st.booleans()):
        lines.insert(2, f"\f\n{heading}")
    before = "".join(draw(st.lists(st.sampled_from(SENTENCES), max_size=4)))
    after = draw(st.sampled_from(["", "\n", "\n\nDone in 12 s\n"]))
    text = before + "\n".join([heading, *lines]) + after
    is_ordinary = style != "peak {}" or set(separator) != {" "} or padding
    if not after and place == width - 1:  # a shorter number at the very end may have been cut
        is_ordinary = False
    return text, None if damage else [float(cell) for cell in cells], is_ordinary


@settings(max_examples=600)
@given(tables(), LINE_ENDS)
def test_a_column_gives_its_cells_or_fails(table, line_end):
    text, right, is_ordinary = table
    result = read(text, line_end, column="Cd", take="all")
    cells = None if result is None else result.tolist()
    assert cells == right or (cells is None and not is_ordinary), text
