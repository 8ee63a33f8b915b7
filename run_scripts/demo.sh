#!/usr/bin/env bash
# Set everything up, and run run.toml on RANKS ranks (default 4). Arguments go to mpiga.
set -euo pipefail
# shellcheck source=run_scripts/setup.sh
source "$(dirname "$0")/setup.sh" ""

mpirun -n "${RANKS:-4}" python -m mpiga run.toml "$@"
