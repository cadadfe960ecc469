#!/usr/bin/env bash
# Start a one-node Slurm on loopback, run a sweep through it, compare its tables with a local run's, and stop it.
# Needs root on Debian, and a machine with no Slurm of its own: it installs slurm-wlm and munge, and writes /etc/slurm.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
conf=/etc/slurm/slurm.conf  # the executor plugin drops SLURM_CONF, so it must be here

[ "$(id -u)" = 0 ] || { echo "check_slurm.sh needs root." >&2; exit 1; }
[ ! -e $conf ] || { echo "$conf exists, so this machine has a Slurm of its own; leaving it alone." >&2; exit 1; }
if ! command -v slurmctld > /dev/null || ! command -v munged > /dev/null; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq slurm-wlm munge
fi

scratch=$(mktemp -d)
chmod 755 "$scratch"
daemons=()
stop() {
    scancel --me 2> /dev/null || true
    kill "${daemons[@]}" 2> /dev/null || true
    wait
    rm -rf $conf "$scratch"
}
trap stop EXIT
cd "$scratch"
uv venv --quiet venv
uv pip install --quiet --compile-bytecode --python venv "$checkout[slurm]"
export PATH="$scratch/venv/bin:$PATH"

host=$(hostname -s)
mkdir -p state spool /etc/slurm
cat > $conf << END
ClusterName=loopback
SlurmctldHost=$host(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$scratch/munge.socket
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation=$scratch/state
SlurmdSpoolDir=$scratch/spool
SlurmctldPidFile=$scratch/slurmctld.pid
SlurmdPidFile=$scratch/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SlurmdParameters=config_overrides
NodeName=$host NodeAddr=127.0.0.1 CPUs=2 RealMemory=4000
PartitionName=main Nodes=ALL Default=YES State=UP
END
mungekey --create --keyfile munge.key
munged --foreground --force --key-file "$scratch/munge.key" --socket "$scratch/munge.socket" \
    --pid-file "$scratch/munge.pid" --seed-file "$scratch/munge.seed" > munged.log 2>&1 &
daemons+=($!)
sleep 1
slurmctld -D > slurmctld.log 2>&1 &
daemons+=($!)
slurmd -D > slurmd.log 2>&1 &
daemons+=($!)
for _ in $(seq 60); do
    [ "$(sinfo --noheader --format %T 2> /dev/null)" != idle ] || break
    sleep 1
done
[ "$(sinfo --noheader --format %T)" = idle ] || { tail ./*.log; exit 1; }

sbmlimits init "on slurm"
sbmlimits init local
sbmlimits run --directory local
cd "on slurm"
sbmlimits run --slurm &
sweep=$!
# Jobs that are already queued must not depend on the config.
until [ -n "$(squeue --noheader)" ] || ! kill -0 $sweep 2> /dev/null; do sleep 0.2; done
echo "studies: [half an edit" > config/config.yaml
# A job that dies must come back asking for more.
until [ -n "$(squeue --noheader --jobs 1 --states running)" ] || ! kill -0 $sweep 2> /dev/null; do sleep 0.1; done
scancel --full --signal KILL 1
wait $sweep

echo "Slurm ran (job, state, CPUs, memory, time limit):"
squeue --states all --noheader --format '  %i %T %C %m %l'
squeue --states all --noheader --format '%T %m' | grep --quiet 'COMPLETED 9..M'
python - << 'END'
from pathlib import Path

import pandas as pd

tables = sorted(Path("../local").glob("results/*/table.parquet"))
assert len(tables) == 2
for local in tables:
    pd.testing.assert_frame_equal(pd.read_parquet(local), pd.read_parquet(local.relative_to("../local")), check_exact=True)
print("The tables equal a local run's.")
END
