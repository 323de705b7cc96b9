#!/bin/sh
### BEGIN INIT INFO
# Provides:          containerd
# Required-Start:    $remote_fs
# Required-Stop:
# Default-Start:     2 3 4 5
# Default-Stop:
### END INIT INFO
# Stands for containerd.service.
case $1 in
status) [ -e /run/containerd.pid ] ;;
start)
	[ ! -e /run/containerd.pid ] || exit 0
	# Root here may not lower a score for OOM.
	sed '/^ *\[plugins."io.containerd.grpc.v1.cri"\]$/a restrict_oom_score_adj = true' /etc/containerd/config.toml >/run/containerd.toml
	setsid containerd --config /run/containerd.toml >>/var/log/containerd.log 2>&1 </dev/null &
	echo $! >/run/containerd.pid
	;;
stop)
	[ ! -e /run/containerd.pid ] || kill -KILL "$(cat /run/containerd.pid)"
	rm -f /run/containerd.pid
	;;
restart) "$0" stop && sleep 0.2 && "$0" start ;;
esac
