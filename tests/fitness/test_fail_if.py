"""Texts that mark a call as failed, and the files in which they are looked for."""

import os

import pytest

import mpiga
from mpiga.fitness.fail_if import read_fail_if


def causes(project, action, fail_if='"FATAL"'):
    """Why designs above 0.5 fail when they take an action, among old logs that say FATAL."""
    for name in ("case/log.mesh", "old.log", "shared/log", "deck"):
        project.write(name, "FATAL")
        os.utime(project.folder / name, (1e9, 1e9))
    project.write(
        "run.toml",
        f"""
        seed = 1
        genome.genes.size = {{ kind = "real", low = 0, high = 1 }}
        algorithm.population = 8
        stop.generations = 1
        [fitness]
        command = "{{% if size > 0.5 %}}{action}; {{% endif %}}echo 1"
        goal = "minimize"
        copy = ["case", "old.log"]
        link = "shared"
        templates = {{ "log.settings" = "deck" }}
        fail_if = {fail_if}
        """,
    )
    result = project.run()
    assert result.best.genome["size"] <= 0.5 or not result.failures
    return [group.cause for group in result.saved.state.causes]


@pytest.mark.parametrize("name", ["log", "log.solver", "job.log", "case/log.run", "case/log.mesh"])
def test_a_text_is_found_in_the_logs_that_the_call_wrote(project, name):
    assert causes(project, f"echo FATAL > {name}") == [f"{name} holds 'FATAL'"]


def test_a_text_is_not_looked_for_in_other_files(project):
    assert causes(project, "echo FATAL > notes.txt") == []


def test_a_table_searches_every_match_and_nothing_else(project):
    action = "echo BAD; echo BAD > 1.msg; echo fine > 2.msg"
    fail_if = '["FATAL", { file = "*.msg", text = "BAD" }, { file = "log.*", text = "FATAL" }]'
    assert causes(project, action, fail_if) == ["1.msg holds 'BAD'"]


def test_a_text_is_not_missed_in_utf_16(project):
    (cause,) = causes(project, "echo FATAL | iconv -t UTF-16LE > job.log")
    assert "job.log is UTF-16" in cause


@pytest.mark.parametrize(
    ("setting", "words"),
    [([""], "is empty"), ({"file": "a"}, "text is missing"), (3, "must be text")],
)
def test_a_mistaken_marker_is_refused(setting, words):
    with pytest.raises(mpiga.BadInput, match=words):
        read_fail_if(setting)
