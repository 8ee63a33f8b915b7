"""What changes as a run goes on: schedules, a dynamic fitness, and opponents."""

import pytest
from support import MUTATE, REALS, WIDE, children, designs, sphere


@pytest.mark.parametrize("by", ["generation", "fitness", "diversity"])
def test_a_number_follows_its_schedule(run, by):
    seen, top = [], {"generation": 10, "fitness": 100, "diversity": 1}[by]

    def halve(genomes, rng, dial):
        seen.append(dial)
        return genomes / 2

    mutation = {"kind": halve, "dial": {"by": by, "points": [[0, 0.0], [top, top]]}}
    result = run(
        sphere,
        REALS,
        {"generations": 5},
        {
            "elites": 0,
            "selection": "random",
            "population": 500,
            "operations": [{"mutation": mutation}],
        },
    )
    expected = {
        "generation": [1, 2, 3, 4],
        "fitness": [entry["best"] for entry in result.history[:4]],
        "diversity": [1 / 3, 1 / 6, 1 / 12, 1 / 24],
    }
    assert seen == pytest.approx(expected[by], rel=0.06)


def test_the_selection_and_the_chances_follow_schedules(run):
    selection = {"by": "generation", "points": [[0, "random"], [3, "top"]]}
    operations = [{"chance": {"by": "generation", "points": [[1, 0], [3, 1]]}} | MUTATE[0], *MUTATE]
    result = run(
        sphere,
        WIDE,
        {"generations": 4},
        {"selection": selection, "operations": operations, "elites": 0, "population": 400},
    )
    born = [children(result, number) for number in (1, 2, 3)]
    assert [len({*designs(result)["parents"][ids, 0]}) == 1 for ids in born] == [False, False, True]
    assert [(designs(result)["operation"][ids] == 0).mean() for ids in born] == pytest.approx(
        [0, 0.5, 1], abs=0.06
    )


def test_a_round_robin_is_the_mean_against_all_others(run):
    result = run(
        lambda x, other: x[0] * other[1],
        stop={"generations": 3},
        algorithm={"population": 6},
        opponents="all",
    )
    last = result.generation(-1)
    assert last.fitness == pytest.approx(
        last.genomes[:, 0] * (last.genomes[:, 1].sum() - last.genomes[:, 1]) / 5
    )
    assert result.history[0]["evaluations"] == 30 and result.best.fitness == last.fitness.min()


def test_a_dynamic_fitness_is_followed(run):
    result = run(
        lambda x, generation: sphere(x - generation / 10), stop={"generations": 31}, dynamic=True
    )
    last = result.generation(-1)
    assert last.fitness == pytest.approx(((last.genomes - 3) ** 2).sum(axis=1))
    assert result.best.genome == pytest.approx([3, 3, 3], abs=0.4)


def test_a_command_is_told_the_generation_and_the_opponent(project):
    project.settings("generations = 2", "dynamic = true\nopponents = 1", "", population=2)
    command = 'command = "echo {{ 100 * generation + opponent[0] }} # {{ x }}"'
    last = project.edit("run.toml", 'function = "model.py:score"', command).run().generation(1)
    assert last.fitness == pytest.approx(100 + last.genomes[::-1, 0])
