#!/usr/bin/env bash
# usage: GPUS=16 GPUS_PER_NODE=8 slurm_train.sh PARTITION JOB_NAME CONFIG [train options]
set -euo pipefail

exec srun --partition "$1" --job-name "$2" --ntasks "${GPUS:-8}" --ntasks-per-node "${GPUS_PER_NODE:-8}" \
  --gres "gpu:${GPUS_PER_NODE:-8}" --cpus-per-task "${CPUS_PER_TASK:-12}" --kill-on-bad-exit=1 \
  "${PYTHON:-python}" -u "$(dirname "$0")/train.py" "${@:3}" --launcher slurm
