#!/bin/bash
# Validates the nodes of one allocation. Arguments go to "allcheck run":
#
#   sbatch --nodes 16 --gpus-per-node 8 allcheck.sbatch --expect-gpus 8
#
# allcheck must be on the PATH of every node. The job's exit status is allcheck's.
#SBATCH --job-name=allcheck
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=1
#SBATCH --exclusive
#SBATCH --time=30
#SBATCH --output=allcheck-%j.log
set -euo pipefail

# A secret for this job alone. srun hands it to every task.
ALLCHECK_TOKEN=$(od -An -N32 -tx1 /dev/urandom | tr -d ' \n')
export ALLCHECK_TOKEN

srun allcheck run --report-dir "allcheck-$SLURM_JOB_ID" "$@"
