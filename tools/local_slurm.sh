#!/usr/bin/env bash
# A one-node Slurm on loopback, for the tests. It needs root, and Debian's slurm-wlm.
#   tools/local_slurm.sh start DIR     then: export SLURM_CONF=DIR/slurm.conf
#   tools/local_slurm.sh stop DIR
set -euo pipefail
dir=$(realpath -m "${2:?usage: local_slurm.sh start|stop DIR}")
export SLURM_CONF=$dir/slurm.conf PATH=$PATH:/usr/sbin

free_port() { python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])'; }

start() {
    mkdir -p "$dir/state" "$dir/spool"
    head -c 128 /dev/urandom > "$dir/munge.key"
    chmod 600 "$dir/munge.key"
    munged --force --key-file="$dir/munge.key" --socket="$dir/munge" --pid-file="$dir/munged.pid" \
        --log-file="$dir/munged.log" --seed-file="$dir/munge.seed"
    local node
    node=$(hostname -s)
    # The GPUs are only names to allot: Slurm sets CUDA_VISIBLE_DEVICES, and no driver finds anything.
    printf 'Name=gpu Type=fake File=%s\n' /dev/null /dev/zero > "$dir/gres.conf"
    cat > "$SLURM_CONF" <<CONF
ClusterName=local
SlurmctldHost=$node(127.0.0.1)
SlurmctldPort=$(free_port)
SlurmdPort=$(free_port)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket=$dir/munge
SlurmUser=root
StateSaveLocation=$dir/state
SlurmdSpoolDir=$dir/spool
SlurmctldPidFile=$dir/slurmctld.pid
SlurmdPidFile=$dir/slurmd.pid
SlurmctldLogFile=$dir/slurmctld.log
SlurmdLogFile=$dir/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
GresTypes=gpu
NodeName=$node NodeAddr=127.0.0.1 CPUs=4 RealMemory=32000 Gres=gpu:fake:2
PartitionName=main Nodes=ALL Default=YES MaxTime=INFINITE State=UP
CONF
    slurmctld
    slurmd
    for _ in $(seq 60); do
        [ "$(sinfo --noheader --format=%t 2> /dev/null)" = idle ] && return
        sleep 0.5
    done
    echo "Slurm did not start: see the logs in $dir" >&2
    return 1
}

stop() {
    scancel --user="$(id -u)" || true
    for _ in $(seq 60); do
        [ -z "$(squeue --noheader 2> /dev/null)" ] && break
        sleep 0.5
    done
    for name in slurmd slurmctld munged; do
        [ -f "$dir/$name.pid" ] || continue
        kill "$(cat "$dir/$name.pid")" || continue
        for _ in $(seq 100); do  # each removes its file last
            [ -f "$dir/$name.pid" ] || break
            sleep 0.1
        done
    done
}

case $1 in
    start | stop) "$1" ;;
    *) echo "usage: local_slurm.sh start|stop DIR" >&2; exit 2 ;;
esac
