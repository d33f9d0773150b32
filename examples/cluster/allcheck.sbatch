#!/bin/bash
# Validates the nodes of one allocation. Arguments go to "allcheck run":
#
#   sbatch --nodes 16 --gpus-per-node 4 allcheck.sbatch --level full
#
# allcheck must be on the PATH of every node. The job's exit status is allcheck's.
#
# One task on each node sees all its GPUs, and starts a rank for each. Do not ask for --gpus-per-task: Slurm then hides
# the other GPUs from each task, which breaks NCCL's peer-to-peer transport.
# --exclusive gives the job all of a node's CPUs, but not its memory. That takes --mem=0, and /dev/shm counts against it.
#SBATCH --job-name=allcheck
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=8
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --time=30
#SBATCH --output=allcheck-%j.log
set -euo pipefail

# A secret for this job alone. srun hands it to every task.
ALLCHECK_TOKEN=$(od -An -N32 -tx1 /dev/urandom | tr -d ' \n')
export ALLCHECK_TOKEN

# RDMA needs unlimited locked memory. slurmd has that, but by default Slurm gives the tasks the limits of the shell that
# submitted the job. So pass on only the limit of the stack: slurmd's is unlimited, with which NCCL before 2.28 can crash.
ulimit -S -s 8192

# The number of GPUs may follow their type, as in h100:8.
srun --propagate=STACK allcheck run --expect-gpus "${SLURM_GPUS_PER_NODE##*:}" --report-dir "allcheck-$SLURM_JOB_ID" "$@"
