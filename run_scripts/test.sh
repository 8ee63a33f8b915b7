#!/usr/bin/env bash
# Set everything up, and run all tests.
set -euo pipefail
# shellcheck source=run_scripts/setup.sh
source "$(dirname "$0")/setup.sh" test

# Most tests start jobs of their own. Those in tests/ranks run inside one, on every rank.
python -m pytest -q -n 3 --ignore tests/ranks
mpirun -n 3 python -m pytest -q --only-mpi -p no:cacheprovider tests/ranks
