#!/usr/bin/env bash
# A CI step that fails if a new checkpoint plays clearly worse than the released one.
#
#     gate.sh RELEASED NEW SELECTOR... [OPTION...]
#     gate.sh openai/step-1000 openai/step-2000 dealnodeal --partner baseline --base-url http://localhost:8000/v1
#
# Keep runs/released in the CI's cache: a finished run is not played again.
set -euo pipefail
released=$1 new=$2
shift 2

panelbench run "$@" --sample "${SAMPLE:-200}" --policy "$released" --out runs/released
rm -rf runs/new
panelbench run "$@" --sample "${SAMPLE:-200}" --policy "$new" --out runs/new
panelbench compare runs/released runs/new --fail-if-lower --margin "${MARGIN:-0}"
