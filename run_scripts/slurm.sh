#!/usr/bin/env bash
# Run a command beside a one-machine Slurm, for the tests: run_scripts/slurm.sh run_scripts/test.sh
# It needs root, and installs Debian's packages if they are missing. It ends all that it started.
set -euo pipefail

if ! command -v slurmd >/dev/null || ! command -v qsub >/dev/null; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
        slurmctld slurmd slurm-client slurm-wlm-torque munge iproute2 >/dev/null
fi
[ -n "$(ls -A /sys/fs/cgroup 2>/dev/null)" ] || mount -t cgroup2 none /sys/fs/cgroup
if [ -z "$(ip -4 -o address show scope global)" ]; then  # Slurm's name lookups need one
    ip link add mpiga0 type veth peer name mpiga1
    ip address add 192.0.2.1/32 dev mpiga0
    ip link set mpiga0 up
fi

home=$(mktemp -d)
chmod 755 "$home"
export SLURM_CONF=$home/slurm.conf MPIGA_TEST_SLURM=1
cat >"$SLURM_CONF" <<CONF
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort=16817
SlurmdPort=16818
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket=$home/munge.socket,cred_expire=5
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation=$home/state
SlurmdSpoolDir=$home/spool
SlurmctldPidFile=$home/slurmctld.pid
SlurmdPidFile=$home/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
EnforcePartLimits=ALL
ReturnToService=2
KillWait=5
NodeName=localhost NodeAddr=127.0.0.1 CPUs=64
PartitionName=main Nodes=localhost Default=YES MaxTime=600 State=UP
CONF
mkdir "$home/state" "$home/spool"
mungekey --create --keyfile "$home/munge.key"

daemons=()
trap 'scancel --partition=main; sleep 1; kill "${daemons[@]}"; wait; rm -rf "$home"' EXIT
start() {
    "$@" >>"$home/log" 2>&1 &
    daemons+=($!)
}
start munged --foreground --force --key-file "$home/munge.key" --socket "$home/munge.socket" \
    --pid-file "$home/munge.pid" --seed-file "$home/munge.seed"
sleep 0.5
start slurmctld -D
start slurmd -D -N localhost
for _ in $(seq 60); do
    [ "$(sinfo --noheader --format=%t 2>/dev/null)" != idle ] || { "$@"; exit; }
    sleep 0.5
done
cat "$home/log" >&2
exit 1
