"""Every kind of genome, the operators made for each, and every valid pairing of the two."""

import csv
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import outcome

import mpiga
from mpiga.genomes.read import read_genome
from mpiga.operators import items, orders, subtrees
from mpiga.operators.read import FAMILIES, read_operator
from mpiga.operators.traits import TRAITS
from mpiga.usercode.library import Library

METAL = {"kind": "choice", "values": ["lead", "steel", 3]}
RULES = {"sum": ["<term>", "<term> + <sum>"], "term": ["-a", "b", "(<sum>)"]}
GENOMES = {
    "bit": {"kind": "bit", "length": 9},
    "integer": {"kind": "integer", "length": 9, "low": -200, "high": 300, "step": 7},
    "real": {"kind": "real", "length": 9, "low": -1 / 3, "high": [1, 2, 3] * 3},
    "stepped": {"kind": "real", "length": 9, "low": 0.1, "high": 0.95, "step": 0.1},
    "log": {"kind": "real", "length": 9, "low": 1e-9, "high": 5, "scale": "log"},
    "choice": METAL | {"length": 9},
    "binary": {"kind": "binary", "length": 3, "bits": 3, "low": -1, "high": 2},
    "gray": {"kind": "gray", "length": 3, "bits": 3, "low": -1, "high": 2},
    "permutation": {"kind": "permutation", "length": 9},
    "short list": {"kind": "integer", "low": 0, "high": 9, "length": {"min": 0, "max": 2}},
    "layers": {
        "length": {"min": 2, "max": 6},
        "genes": {"metal": METAL, "depth": {"kind": "real", "low": 1, "high": 5}},
    },
    "tree": {
        "kind": "tree",
        "variables": ["x", "y"],
        "constants": [-1, 0.5],
        "max_depth": 4,
        "max_nodes": 15,
    },
    "typed tree": {
        "kind": "tree",
        "variables": {"x": "number", "on": "boolean"},
        "functions": ["less", "and", "invert", "where", "sin", "subtract"],
        "returns": "boolean",
    },
    "grammar": {"kind": "grammar", "rules": RULES, "length": 9, "max_depth": 6},
}
GENOMES["mixed"] = {
    "genes": {
        "size": {"kind": "real", "low": 1, "high": 1e3, "scale": "log"},
        **{name.replace(" ", "_"): GENOMES[name] for name in ("permutation", "layers", "tree")},
        "flags": {"kind": "bit", "length": 3},
        "metal": METAL,
        "count": {"kind": "integer", "low": 2, "high": 2},
        "angle": {"kind": "gray", "bits": 3, "low": 0, "high": 7},
    }
}


def rng(seed=0):
    return np.random.default_rng(seed)


def structure(name):
    return read_genome(GENOMES[name])[0].parts["x"]


def pairings():
    for name, table in GENOMES.items():
        genome = read_genome(table)[0]
        for family in ("crossover", "mutation"):
            for kind in FAMILIES[family]:
                method = {"kind": kind} | ({"layers": [2, 3]} if kind == "montana-davis" else {})
                try:
                    operator = read_operator(method, family, "here", genome, Library(Path()))
                except mpiga.BadInput:
                    continue
                yield pytest.param(genome, family, operator, id=f"{name}, {kind}")


PAIRINGS = list(pairings())


def test_every_operator_and_every_genome_has_a_pairing():
    names, kinds = zip(*(pairing.id.split(", ") for pairing in PAIRINGS), strict=True)
    assert {*names} == {*GENOMES} and {*kinds} == {*FAMILIES["crossover"], *FAMILIES["mutation"]}


@pytest.mark.parametrize(("genome", "family", "operator"), PAIRINGS)
@settings(max_examples=4)
@given(seed=st.integers(0, 9999))
def test_children_are_valid_replayable_and_of_their_own_parents_alone(
    genome, family, operator, seed
):
    def vary(parents):
        known = {name: first(20, genome, rng(seed)) for name, first in TRAITS.items()}
        known |= {"pool": genome.sample(5, rng(seed)), "surprise": rng(seed).random(20)}
        children = parents.copy()
        (operator.cross if family == "crossover" else operator.mutate)(children, rng(seed), known)
        return children

    parents = genome.sample(20, rng(seed + 1))
    children = vary(parents)
    assert (children != parents).any() or operator.kind == "bit-flip"
    # Encoding checks every bound, step, type and limit.
    encoded = np.array([genome.encode(design) for design in genome.designs(children, plain=True)])
    assert (genome.canonical(encoded) == genome.canonical(children)).all()
    parents[0] = genome.sample(1, rng(seed + 2))
    others = np.arange(20) % 10 != 0
    assert (vary(parents)[others] == children[others]).all()


@pytest.mark.parametrize("name", GENOMES)
def test_every_genome_runs_by_default_and_its_export_starts_a_run(run, project, name):
    first = run(
        lambda design: len(str(design)), GENOMES[name], {"generations": 3}, {"population": 12}
    )
    lines = outcome(first)["designs"]
    project.write("start.csv", "\n".join(lines).encode())
    for start in (project.folder / "start.csv", first.path):
        second = run(
            lambda design: len(str(design)),
            GENOMES[name],
            {"generations": 1},
            {"population": 500, "start": start},
        )
        again = [
            row for row in csv.DictReader(outcome(second)["designs"]) if row["operation"] == "start"
        ]
        assert {tuple(row[label] for label in first.genome.labels) for row in again} == {
            tuple(row[label] for label in first.genome.labels) for row in csv.DictReader(lines)
        }


def test_structures_reach_templates_and_show(project):
    project.write(
        "deck",
        "{% for layer in layers %}{{ layer.metal }} {% endfor %}| {{ tree }} | {{ permutation }}",
    )
    fitness = {
        "command": "wc -c < in # {{ [size, flags, metal, count, angle] }}",
        "templates": {"in": project.folder / "deck"},
        "goal": "minimize",
    }
    mpiga.run(
        {
            "output": project.output,
            "fitness": fitness,
            "genome": GENOMES["mixed"],
            "stop": {"evaluations": 3},
        }
    )
    best = project.write("run.toml", "").show()["best"]["genome"]
    (deck,) = project.files.glob("calls/*/in")
    metals, order = [layer["metal"] for layer in best["layers"]], best["permutation"]
    assert deck.read_text() == " ".join(map(str, [*metals, "|", best["tree"], "|", *order]))
    assert "layers = [{ metal = " in project.command("show", "run.h5")


def test_coded_numbers():
    every = np.unpackbits(np.arange(8, dtype=np.uint8)[:, None], axis=1)[:, 5:]
    binary, gray = (
        read_genome({"kind": k, "length": 1, "bits": 3, "low": 1, "high": 8})[0]
        for k in ("binary", "gray")
    )
    assert binary.decode(every).ravel().tolist() == [1, 2, 3, 4, 5, 6, 7, 8]
    in_order = every[gray.decode(every).ravel().argsort()]
    assert ((in_order[1:] != in_order[:-1]).sum(axis=1) == 1).all()


def moved(mutate):
    return mutate(np.tile(np.arange(9), (300, 1)), rng(), None)


def test_swap_inversion_and_cycle():
    assert ((moved(orders.swap) != np.arange(9)).sum(axis=1) == 2).all()
    for mutate in (orders.inversion, orders.cycle):
        for row in moved(mutate):
            changed = np.flatnonzero(row != np.arange(9))
            before = np.arange(changed[0], changed[-1] + 1)
            ways = (
                [before[::-1]]
                if mutate is orders.inversion
                else [np.roll(before, n) for n in range(-3, 4)]
            )
            assert any((row[before] == way).all() for way in ways)


def test_order_crossover_keeps_a_stretch_and_the_other_parents_order():
    first, second = structure("permutation").sample(200, rng()).reshape(2, 100, 9)

    def is_davis(child, parent, other, start, end):
        rest = [gene for gene in np.roll(other, -end) if gene not in parent[start:end]]
        return np.roll(child, -end).tolist() == [*rest, *parent[start:end]]

    for family in zip(orders.order(first, second, rng(), None)[0], first, second, strict=True):
        assert any(is_davis(*family, start, end) for end in range(10) for start in range(end - 1))


def test_edge_crossover_builds_on_the_parents_edges():
    def edges(tour):
        return {frozenset(edge) for edge in zip(tour, np.roll(tour, 1), strict=True)}

    first, second = rng().random((2, 100, 40)).argsort(axis=2)
    children = orders.edge(first, second, rng(), None)[0]
    foreign = [
        len(edges(c) - edges(a) - edges(b)) for c, a, b in zip(children, first, second, strict=True)
    ]
    assert np.mean(foreign) < 3
    assert edges(orders.edge(first, first[:, ::-1], rng(), None)[1][0]) == edges(first[0])


def test_list_operators_move_whole_items():
    layers = structure("layers")
    first, second = layers.sample(200, rng()).reshape(2, 100, -1)
    ones, others = layers.plain(first), layers.plain(second)
    crossed = map(layers.plain, items.different_cuts(first, second, rng(), layers))
    pairs = list(zip(ones, others, *crossed, strict=True))
    for a, b, c, d in pairs:
        assert any((c, d) == (a[:i] + b[j:], b[:j] + a[i:]) for i in range(7) for j in range(7))
    assert any(len(c) not in (len(a), len(b)) for a, b, c, _ in pairs)

    def one_less(short, long):
        return any(short == long[:n] + long[n + 1 :] for n in range(len(long)))

    changed = (
        layers.plain(mutate(first.copy(), rng(), layers))
        for mutate in (items.insert, items.delete, items.alter)
    )
    for parent, longer, shorter, altered in zip(ones, *changed, strict=True):
        assert one_less(parent, longer) if len(parent) < 6 else longer == parent
        assert one_less(shorter, parent) if len(parent) > 2 else shorter == parent
        assert sum(a[key] != b[key] for a, b in zip(parent, altered, strict=True) for key in a) <= 1


def test_a_tree_prints_and_works_on_whole_arrays():
    tree, text = structure("tree"), "(x * x) - (0.5 / (y + -1))"
    (formula,) = tree.for_fitness(tree.encode(text, "x")[None])
    assert (str(formula), len(formula)) == (text, 9)
    assert formula(x=np.array([2, 3]), y=np.array([2, 1])).tolist() == [3.5, 8]  # 0.5 / 0 is 1
    assert tree.for_fitness(tree.encode("0.5", "x")[None])[0](np.zeros(3), 0).tolist() == [0.5] * 3


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("tree", "__import__('os')", "not a formula"),
        ("tree", "x + z", "has no z"),
        ("tree", "x+x+x+x+x+x", "past max_depth"),
        ("typed tree", "x & on", "mixes up types"),
        ("grammar", "b + c", "does not derive"),
        ("permutation", [0, 1, 2, 3, 4, 5, 6, 7, 7], "lacks 8"),
        (
            "layers",
            [{"metal": "lead", "depth": 1}, {"metal": "lead", "depth": 9}],
            r"x\[1\].depth is 9",
        ),
    ],
)
def test_a_design_that_does_not_fit_is_refused(name, value, words):
    with pytest.raises(mpiga.BadInput, match=words):
        structure(name).encode(value, "x")


def test_tree_operators():
    tree = read_genome(
        {"kind": "tree", "variables": ["x", "y"], "max_nodes": 200, "max_depth": 20}
    )[0].parts["x"]
    first, second = tree.sample(200, rng()).reshape(2, 100, -1)
    sizes = np.count_nonzero(first, axis=1)
    crossed = np.hstack(subtrees.subtree(first, second, rng(), tree))
    assert (
        np.sort(crossed) == np.sort(np.hstack((first, second)))
    ).all()  # nodes only change places
    hoisted = tree.plain(subtrees.hoist(first, rng(), tree))
    assert all(
        part in formula and part != formula
        for part, formula in zip(hoisted, tree.plain(first), strict=True)
    )
    assert (np.count_nonzero(subtrees.shrink(first, rng(), tree), axis=1) < sizes).all()
    assert (np.count_nonzero(subtrees.grow(first, rng(), tree), axis=1) > sizes).mean() > 0.3


def test_codons_choose_productions_and_every_genome_ends():
    grammar = structure("grammar")
    assert grammar.plain(np.array([[3, 4, 0, 0, 7, 7, 7, 7, 7], [1] * 9])) == [
        "b + -a",
        "b + b + b + b + b",
    ]


def test_genomes_that_derive_one_text_are_one_call(run):
    texts = []
    result = run(lambda text: texts.append(text) or -len(text), GENOMES["grammar"])
    assert len(texts) == len(set(texts)) == result.evaluations > 20


@pytest.mark.parametrize(
    ("genome", "algorithm", "words"),
    [
        (GENOMES["permutation"], {"operations": [{"crossover": "uniform"}]}, "needs bit, integer"),
        (GENOMES["bit"], {"operations": [{"crossover": "order"}]}, "needs a permutation"),
        (GENOMES["real"], {"operations": [{"mutation": "swap"}]}, "genes of one kind and range"),
        (
            GENOMES["bit"],
            {"operations": [{"crossover": {"kind": "uniform", "groups": 2}}]},
            "does not divide",
        ),
        ({"kind": "grammar", "rules": {"a": ["<a>"]}}, {}, "rules.a cannot come to an end"),
        ({"kind": "grammar", "rules": {"a": ["<b>"]}}, {}, "uses <b>, which is no rule"),
        ({"kind": "permutation", "length": {"max": 3}}, {}, "cannot vary"),
    ],
)
def test_senseless_pairings_are_refused(run, genome, algorithm, words):
    with pytest.raises(mpiga.BadInput, match=words):
        run(len, genome, algorithm=algorithm)


def test_a_users_operator_must_keep_a_permutation(run):
    with pytest.raises(mpiga.RunFailed, match="not a valid permutation"):
        run(
            sum,
            GENOMES["permutation"],
            algorithm={"operations": [{"mutation": lambda genomes, rng: genomes + 1}]},
        )
