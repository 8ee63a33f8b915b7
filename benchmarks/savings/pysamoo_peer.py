"""Print the designs that pysamoo's SSA-NSGA-II tries. It needs an environment of its own."""

import json
import sys

import numpy as np

np.float, np.int, np.row_stack = float, int, np.vstack  # names that its libraries still use

from pymoo.optimize import minimize  # noqa: E402
from pymoo.problems import get_problem  # noqa: E402
from pysamoo.algorithms.ssansga2 import SSANSGA2  # noqa: E402

name, options, batch, budget, seed = json.loads(sys.argv[1])
algorithm = SSANSGA2(n_initial_doe=batch, n_infills=batch)
result = minimize(get_problem(name, **options), algorithm, ("n_evals", budget), seed=seed)
print(json.dumps(result.algorithm._archive.get("X").tolist()))  # those that were really scored
