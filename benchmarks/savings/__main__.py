"""How many simulations the default saves, beside the strongest peers.

With no argument it runs every part, which takes over an hour on two cores. Set CURVES to a folder
to keep each run's errors there, so that only new runs are made the next time.
"""

import os
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.parts import main
from benchmarks.savings import picture
from benchmarks.savings.cost import generation_seconds
from benchmarks.savings.curves import FIRST_SEED, Curves, needed, saving
from benchmarks.savings.methods import PLAIN, install_pysamoo
from benchmarks.savings.problems import Case
from benchmarks.savings.timelines import timeline
from mpiga.table import Array

# The G problems without equalities.
LIMITS = [Case(f"g{number}") for number in (1, 2, 4, 6, 7, 8, 9, 10, 12, 16, 18, 19, 24)]
FRONTS = [Case(f"zdt{number}") for number in (1, 2, 3, 4, 6)]
FRONTS += [Case(f"dtlz{number}") for number in range(1, 8)]
FRONTS += [Case(name) for name in ("tnk", "osy", "welded_beam")]
BBOB = [Case(f"bbob{number}") for number in range(1, 25)]
MIXED = [Case(f"mixed{number}") for number in range(1, 25)]
SUITES = {"With limits": LIMITS, "Fronts": FRONTS, "BBOB": BBOB, "Mixed": MIXED}
PEERS = {
    "With limits": [PLAIN, "pymoo", "COBYQA"],
    "Fronts": [PLAIN, "pymoo"],
    "BBOB": [PLAIN, "DYCORS", "CMA-ES", "lq-CMA-ES"],
    "Mixed": [PLAIN],
}
VARIANTS = {
    "5 genes": {"genes": 5},
    "20 genes": {"genes": 20},
    "40 genes": {"genes": 40},
    "200 evaluations": {"budget": 200},
    "5,000 evaluations": {"budget": 5000},
    "A tenth of the space fails": {"twist": "failing"},
    "Noise of 1%": {"twist": "noisy"},
}
COSTS = [(10, 1, 0, 32), (10, 1, 5, 32), (10, 2, 0, 32), (40, 1, 0, 32), (64, 1, 10, 512)]
_SCRATCH = tempfile.TemporaryDirectory()


def _curves(seeds: int) -> Curves:
    folder = Path(os.environ.get("CURVES", _SCRATCH.name))
    folder.mkdir(exist_ok=True)
    return Curves(folder, seeds)


def _savings(curves: Curves, ours: str, peer: str, cases: list[Case]) -> list[float]:
    return list(map(saving, curves.medians(ours, cases), curves.medians(peer, cases)))


def _mean(ratios: list[float] | Array) -> str:
    return f"{np.exp(np.log(ratios).mean()):.2f}×"


def _row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def _heading(*cells: object) -> None:
    _row(*cells)
    print("|---" * len(cells) + "|")


def _beside(curves: Curves, suite: str, peer: str, cases: list[Case]) -> None:
    savings = _savings(curves, "mpiga", peer, cases)
    pairs = zip(cases, savings, strict=True)
    losses = [f"{case.name} ({ratio:.2f})" for case, ratio in pairs if ratio < 0.9]
    _row(suite, peer, _mean(savings), ", ".join(losses))


def peers(seeds: int) -> None:
    _heading("Suite", "Peer", "Saving", "The peer wins on")
    for suite, cases in SUITES.items():
        for peer in PEERS[suite]:
            _beside(_curves(seeds), suite, peer, cases)


def pysamoo(seeds: int) -> None:
    """On one seed, since each of its runs takes minutes."""
    install_pysamoo()
    _heading("Suite", "Peer", "Saving", "The peer wins on")
    cases = [Case(name, budget=400) for name in ("zdt1", "zdt3", "dtlz2", "osy")]
    _beside(_curves(1), "Fronts", "SSA-NSGA-II", cases)


def variants(seeds: int) -> None:
    """Every third problem of each suite, with the default population."""
    _heading("Saving over no model", *SUITES)
    for name, changes in VARIANTS.items():
        cells = []
        for cases in SUITES.values():
            changed = [case._replace(**changes) for case in cases[1::3]]
            is_fixed = "genes" in changes and cases is LIMITS
            savings = [] if is_fixed else _savings(_curves(seeds), "mpiga, default", PLAIN, changed)
            cells.append(_mean(savings) if savings else "")
        _row(name, *cells)


def populations(seeds: int) -> None:
    """How many times fewer generations reach the worse of the two final errors."""
    _heading("Against 32", *SUITES)
    for population in (64, 128):
        cells = []
        for cases in SUITES.values():
            larger = _curves(seeds).medians(f"mpiga, {population}", cases[1::3])
            usual = _curves(seeds).medians("mpiga", cases[1::3])
            evaluations = np.array(list(map(needed, larger, usual)))
            generations = np.ceil(evaluations / [population, 32])
            cells.append(_mean(generations[:, 1] / generations[:, 0]))
        _row(f"Population {population}", *cells)


def wall_time(seeds: int) -> None:
    """A design for each rank, against no model and look-ahead.

    The median errors are those of the other parts. They are set on the mean timeline of a few of
    the suite's problems, since the errors do not depend on timing.
    """
    curves, suites = _curves(seeds), {name: SUITES[name] for name in SUITES if name != "Mixed"}
    _heading("Sooner", *suites)
    for ranks, method in ((32, "mpiga"), (64, "mpiga, 64")):
        for sigma in (0.3, 1):
            cells = []
            for cases in suites.values():
                plain = {"kind": "nsga2" if cases is FRONTS else "screened"}
                ours, theirs = (
                    _mean_timeline(curves, cases, algorithm, ranks, sigma)
                    for algorithm in ({"population": ranks}, plain)
                )
                pairs = map(needed, curves.medians(method, cases), curves.medians(PLAIN, cases))
                ratios = [theirs[their - 1] / ours[our - 1] for our, their in pairs]
                cells.append(_mean(np.clip(ratios, 1 / 8, 8)))
            _row(f"{ranks} ranks, σ = {sigma}", *cells)


def _mean_timeline(
    curves: Curves, cases: list[Case], algorithm: dict[str, object], ranks: int, sigma: float
) -> Array:
    some = [case._replace(seed=FIRST_SEED) for case in cases[:: len(cases) // 4][:4]]
    runs = [curves.pool.submit(timeline, case, algorithm, ranks, sigma) for case in some]
    return np.mean([run.result() for run in runs], axis=0)


def simulators(seeds: int) -> None:
    """The median best after 400 simulations. It also draws the README's picture."""
    curves, methods = _curves(seeds), ["mpiga, default", PLAIN, "NSGA-II", "CMA-ES", "COBYQA"]
    cases = {"Beam, kg": Case("beam", budget=400), "Amplifier, µA": Case("amplifier", budget=400)}
    units = [7.85e-6, 1e6]  # from mm³ of steel, and from amperes
    medians = np.array([curves.medians(method, [*cases.values()]) for method in methods])
    _heading("Best, and simulations to within 1% of the best of all", *methods)
    for name, unit, by_method in zip(cases, units, medians.swapaxes(0, 1), strict=True):
        counts = (by_method > 1.01 * by_method.min()).sum(axis=1) + 1
        pairs = zip(by_method[:, -1] * unit, counts, strict=True)
        _row(name, *(f"{best:.4f}" + f" ({count})" * bool(count <= 400) for best, count in pairs))
    picture.draw(curves, Path("docs/savings.png"))


def cost(seeds: int) -> None:
    """The processor time of rank 0, with a fitness that takes next to none."""
    _heading("Genes", "Goals", "Limits", "Population", "An evaluation", "The longest generation")
    generation_seconds(2, 2, 0, {}, 50)  # for the imports
    for *sizes, population in COSTS:
        seconds = generation_seconds(*sizes, {"population": population}, max(1000, 5 * population))
        each = seconds.mean() / population
        _row(*sizes, population, f"{1e3 * each:.1f} ms", f"{seconds.max():.2f} s")


def million(seeds: int) -> None:
    _heading("A million evaluations of 10 genes", "The default", "No model")
    for goals, plain in ((1, "screened"), (2, "nsga2")):
        runs = (generation_seconds(10, goals, 0, table, 10**6) for table in ({}, {"kind": plain}))
        _row(f"Beside `{plain}`", *(f"{seconds.sum():.0f} s" for seconds in runs))


if __name__ == "__main__":
    parts = peers, pysamoo, simulators, variants, populations, wall_time, cost, million
    main(__doc__, *parts, seeds=5)
