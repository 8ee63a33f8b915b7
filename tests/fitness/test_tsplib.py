"""TSPLIB files: each kind of distance, each layout of a matrix, and faulty ones."""

import numpy as np
import pytest

import mpiga
from mpiga.cli.main import main
from mpiga.fitness.builtin import PROBLEMS
from mpiga.fitness.tsplib import read_tsplib

MATRIX = [[0, 1, 2, 3], [1, 0, 4, 5], [2, 4, 0, 6], [3, 5, 6, 0]]


def coordinates(kind, *cities):
    lines = "".join(f"{number} {city}\n" for number, city in enumerate(cities, 1))
    return f"COMMENT: no EOF yet\nEDGE_WEIGHT_TYPE : {kind}\nNODE_COORD_SECTION\n{lines}EOF\n"


def explicit(form, weights, count=4):
    head = f"DIMENSION: {count}\nEDGE_WEIGHT_TYPE: EXPLICIT\nEDGE_WEIGHT_FORMAT: {form}\n"
    return f"{head}EDGE_WEIGHT_SECTION\n{weights}\n"


@pytest.fixture
def written(project):
    return lambda text: project.write("cities.tsp", text).folder / "cities.tsp"


@pytest.mark.parametrize(
    ("kind", "city", "distance"),
    [
        ("EUC_2D", "1.5 2", 3),
        ("EUC_3D", "2 3 6", 7),
        ("CEIL_2D", "1 1", 2),
        ("CEIL_2D", "3 4", 5),
        ("MAN_2D", "1.3 -2.3", 4),
        ("MAN_3D", "1 2 -3", 6),
        ("MAX_2D", "1 -2.6", 3),
        ("MAX_3D", "1 2 9", 9),
        ("ATT", "10 0", 4),
        ("ATT", "30 10", 10),
        ("GEO", "0 1.00", 112),  # a degree is 111.32 km
        ("GEO", "-0.30 0", 56),
        ("GEO", "1.59 0", 221),
    ],
)
def test_distances_from_coordinates(written, kind, city, distance):
    distances = read_tsplib(written(coordinates(kind, "0 0 0", city, "5 5 5"))).distances
    assert distances[0, 1] == distances[1, 0] == distance


@pytest.mark.parametrize(
    ("form", "weights"),
    [
        ("FULL_MATRIX", "0 1 2 3 1 0\n4 5 2 4 0 6 3 5 6 0"),
        ("UPPER_ROW", "1 2 3 4 5 6"),
        ("LOWER_ROW", "1 2 4 3 5 6"),
        ("UPPER_COL", "1 2 4 3 5 6"),
        ("LOWER_COL", "1 2 3 4 5 6"),
        ("UPPER_DIAG_ROW", "0 1 2 3 0 4 5 0 6 0"),
        ("LOWER_DIAG_ROW", "0 1 0 2 4 0 3 5 6 0"),
        ("UPPER_DIAG_COL", "0 1 0 2 4 0 3 5 6 0"),
        ("LOWER_DIAG_COL", "0 1 2 3 0 4 5 0 6 0"),
    ],
)
def test_every_layout_of_a_matrix(written, form, weights):
    assert read_tsplib(written(explicit(form, weights))).distances.tolist() == MATRIX


def test_an_asymmetric_tour_goes_from_row_to_column(written):
    text = explicit("FULL_MATRIX", "0 1 20 20 0 2 3 20 0", 3)
    problem = PROBLEMS["travelling-salesman"](
        file=written(f"{text}DISPLAY_DATA_SECTION\n1 0 0\n2 1 0\n3 1 1")
    )
    assert problem.score(np.array([[0, 1, 2], [2, 1, 0]])).tolist() == [6, 60] and problem.draw


def test_a_run_without_coordinates_has_a_report(project, written):
    written(explicit("UPPER_ROW", "1 9 3 4 9 6"))
    builtin = 'fitness.builtin = { kind = "travelling-salesman", file = "cities.tsp" }'
    project.write("run.toml", f"seed = 1\n{builtin}\nstop.generations = 2")
    assert project.run().best.fitness == 14
    assert main(["report", str(project.output)]) == 0


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("1 0 0", "has no EDGE_WEIGHT_TYPE"),
        (coordinates("XRAY1", "0 0"), "is XRAY1, but must be one of: EUC_2D"),
        (coordinates("GEO", "0 0", "1 1"), "has 2 cities, but must have from 3"),
        ("DIMENSION: 4\n" + coordinates("ATT", "0 0", "1 1", "2 2"), "3 of its 4 cities"),
        (coordinates("EUC_3D", "0 0", "1 1", "2 2"), "3 coordinates"),
        (coordinates("ATT", "0 0", "1 x", "2 2"), "cannot be read"),
        (coordinates("ATT", "0 0", "1 nan", "2 2"), "not finite"),
        (explicit("UPPER_ROW", "1 2 3"), "3 distances, but UPPER_ROW needs 6"),
        (explicit("FUNCTION", "1"), "EDGE_WEIGHT_FORMAT is FUNCTION"),
        (explicit("UPPER_ROW", "1", 10**8), "from 3 to 5,000"),
        ("TYPE: SOP\n" + explicit("UPPER_ROW", "1 2 3 4 5 6"), "must be TSP or ATSP"),
    ],
)
def test_a_faulty_file_is_refused(written, text, words):
    with pytest.raises(mpiga.BadInput, match=f"names cities.tsp, .*{words}"):
        read_tsplib(written(text))
