#!/usr/bin/env bash
# Set everything up, the peers too, and run one benchmark: run_scripts/benchmark.sh engine
set -euo pipefail
name=${1:?name a script in benchmarks/, such as engine or cluster}
shift
# shellcheck source=run_scripts/setup.sh
source "$(dirname "$0")/setup.sh" benchmarks

python -m "benchmarks.$name" "$@"
