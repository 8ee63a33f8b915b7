"""`mpiga check` shows a mistake before the queue does."""

import re

import pytest

COMMAND = """
genome.genes.size = {{ kind = "real", low = 1, high = 2 }}
stop.generations = 2
[fitness]
command = "printf 'time 1\\\\nmass = 9 kg\\\\nmass = {{{{ size }}}} kg\\\\n' > log"
goal = {{ mass = "minimize" }}
outputs.mass = {{ file = "log", after = "{label}" }}
"""


def check(project, *words, **options):
    return project.command("check", "run.toml", *words, **options)


def test_it_shows_where_each_number_was_read(project):
    printed = check(project.write("run.toml", COMMAND.format(label="mass")))
    number = (project.folder / "run.check/call/log").read_text().split()[-2]
    lines = [line for line in printed.splitlines() if line.strip()]
    place = next(n for n, line in enumerate(lines) if "log, line 3: the last of 2 matches" in line)
    line, marks = lines[place + 1 : place + 3]
    assert line[marks.index("^") : len(marks)] == number
    assert re.findall(r"^Call (\d)", printed, re.M) == ["1", "2", "3"]


def test_a_goal_that_is_the_same_for_all_designs_fails(project):
    printed = check(project.write("run.toml", COMMAND.format(label="time")), status=1)
    assert "mass is the same, 1, for 5 different designs" in printed


@pytest.mark.parametrize(
    ("noise", "fitness", "status"),
    [(1, "", 1), (1, "noisy = true", 0), (1e-12, "", 0)],
)
def test_one_design_must_score_the_same_twice(project, noise, fitness, status):
    project.sphere(f"x = x + {noise} * random.random()", fitness=fitness)
    assert ("set noisy = true" in check(project, status=status)) == bool(status)


def test_one_failing_design_is_shown_but_is_no_mistake(project):
    fault = "assert os.path.exists('tried') or not open('tried', 'w'), 'no mesh'"
    printed = check(project.sphere(fault, algorithm='kind = "hill-climbing"', population=1))
    assert "AssertionError: no mesh" in printed and len(set(project.calls())) == 2


@pytest.mark.parametrize(
    ("file", "old", "new", "flag"),
    [("run.toml", "high = 5", "high = 6", "--fresh"), ("model.py", "x * x", "x", "--keep-scores")],
)
def test_an_edit_beside_an_old_run_is_checked_and_told_its_flag(project, file, old, new, flag):
    before = project.sphere().run().path.read_bytes()
    printed = check(project.edit(file, old, new))
    assert f"It will need {flag}" in printed and "Wall time" in printed
    assert project.output.read_bytes() == before


@pytest.mark.parametrize(
    ("fitness", "most"), [("", range(800, 1400)), ("look_ahead = false", [400])]
)
def test_the_estimate_includes_look_aheads_calls(project, fitness, most):
    project.sphere(stop="evaluations = 400", fitness=fitness)
    (line,) = re.findall(r"Calls .*", check(project, "--ranks", "8", PAUSE=0.02))
    assert max(map(int, re.findall(r"\d+", line.replace(",", "")))) in most


def test_unsaved_results_and_shared_files_are_named(project):
    model = """
    def score(x):
        with open("deck", "w") as deck: deck.write(str(x[0]))
        return {"fitness": float(open("deck").read()), "mode": "bending"}
    """
    printed = check(project.write("model.py", model).settings(), "--ranks", "2", status=1)
    assert "Not saved mode" in printed and "write deck" in printed and "called folder" in printed
