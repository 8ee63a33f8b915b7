"""Empty tables in merged settings, and the limits on the size and depth of settings."""

from functools import reduce

import pytest
from support import REALS, sphere

import mpiga
from mpiga.settings.file import read_run_file
from mpiga.settings.populations import population_settings
from mpiga.settings.read import read_settings
from mpiga.settings.variants import read_sweep

RUN = {
    "seed": 1,
    "fitness": {"function": sphere, "goal": "minimize"},
    "genome": REALS,
    "algorithm": {"population": 4, "local_search": {}},
    "stop": {"generations": 2},
}
SWEEP = {"seeds": 2, "grid": {"algorithm.population": [6]}}


def rounds(given):
    return {own.search.strategy.refinement.rounds for own in read_settings(given).graph.populations}


def first_run(settings, **options):
    return next(iter(read_sweep(read_run_file(settings), **options).runs.values()))[0]


def test_an_empty_local_search_is_kept():
    assert rounds(read_run_file(RUN | {"islands": {"count": 2}})) == {3}
    assert rounds(first_run(RUN | {"sweep": SWEEP})) == {3}
    grid = {"algorithm.local_search": [{}], "algorithm.population": [6]}
    assert rounds(first_run(RUN | {"algorithm": {}, "sweep": {"grid": grid}})) == {3}


def test_an_empty_table_unsets_a_key_unless_it_is_a_value():
    shared = {"limits": {"a": {"max": 1}}, "timeout": 5, "parameters": {"mesh": {}, "cells": 3}}
    own = {"limits": {}, "timeout": {}, "parameters": {"solver": {}, "cells": {}}}
    run = {"fitness": shared, "populations": {"a": {"fitness": own}, "b": {}}}
    sweep = {"grid": {"populations.a.fitness.noisy": [True]}}
    tables = population_settings(first_run(run | {"sweep": sweep}).table)
    assert tables["a"]["fitness"] == {"parameters": {"mesh": {}, "solver": {}}, "noisy": True}
    assert tables["b"]["fitness"] == shared


def test_a_setting_that_began_without_its_empty_table_goes_on_without_it(project):
    algorithm = 'kind = "screened"\nlocal_search = {}'
    project.sphere(algorithm=algorithm, stop="generations = 2\n[sweep.settings.a]")
    given = first_run(project.run_file)
    older = {key: value for key, value in given.table.items() if key != "sweep"}
    older["fitness"] = older["fitness"] | {"function": sphere}
    given.output.parent.mkdir(parents=True)
    older["algorithm"] = {"kind": "screened", "population": 10}
    mpiga.run(older | {"output": given.output}, progress=False)
    assert rounds(first_run(project.run_file)) == {0}
    assert rounds(first_run(project.run_file, fresh=True)) == {3}


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"algorithm": {"population": 10**7}}, "2,560,000,000 designs together"),
        ({"algorithm": {"population": 100, "brood": 1000}}, "25,600,000 designs together"),
        ({"algorithm": {"population": 1000}, "genome": REALS | {"length": 4000}}, "genes together"),
    ],
)
def test_the_size_limits_hold_for_all_populations_together(changes, words):
    with pytest.raises(mpiga.BadInput, match=words):
        read_settings(read_run_file(RUN | {"islands": {"count": 256}} | changes))


@pytest.mark.parametrize("depth", [70, 300, 2000])
def test_deep_settings_are_refused(project, depth):
    key = ".".join("a" * depth)
    for text in (f"seed = {'[' * depth}{']' * depth}", f"{key} = 1", f"[{key}]"):
        with pytest.raises(mpiga.BadInput, match=r"run\.toml: .* nested over 64 deep"):
            project.write("run.toml", text).run()
    with pytest.raises(mpiga.BadInput, match="nested over 64 deep"):
        mpiga.run(reduce(lambda inner, _: {"fitness": inner}, range(depth), {}))
    with pytest.raises(mpiga.BadInput, match="a key of over 64 parts"):
        first_run(RUN | {"sweep": {"grid": {f"fitness.{key}": [1]}}})


def test_settings_that_hold_themselves_are_refused():
    settings = RUN.copy()
    settings["edges"] = [settings, settings]
    with pytest.raises(mpiga.BadInput, match="hold themselves"):
        mpiga.run(settings)
