#!/bin/sh
### BEGIN INIT INFO
# Provides:          kubelet
# Required-Start:    $remote_fs containerd
# Required-Stop:
# Default-Start:     2 3 4 5
# Default-Stop:
### END INIT INFO
# Stands for kubelet.service: it starts the kubelet again whenever that ends, with the flags that kubeadm wrote.
case $1 in
status) [ -e /run/kubelet.pid ] ;;
start)
	[ ! -e /run/kubelet.pid ] || exit 0
	# The kubelet insists on settings that are the whole machine's, so it is shown files that have them.
	for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1; do
		file=/run/setting.$(echo "${setting%=*}" | tr / .)
		[ -e "$file" ] || { echo "${setting#*=}" >"$file" && mount --bind "$file" "/proc/sys/${setting%=*}"; }
	done
	: >/dev/kmsg
	setsid "$0" run >>/var/log/kubelet.log 2>&1 </dev/null &
	echo $! >/run/kubelet.pid
	;;
run)
	while :; do
		# How full the machine's disk is must not matter.
		# shellcheck disable=SC1091,SC2086 # kubeadm's flags
		[ ! -e /var/lib/kubelet/config.yaml ] || [ ! -e /var/lib/kubelet/kubeadm-flags.env ] || { . /var/lib/kubelet/kubeadm-flags.env &&
			kubelet --config /var/lib/kubelet/config.yaml --kubeconfig /etc/kubernetes/kubelet.conf \
				--bootstrap-kubeconfig /etc/kubernetes/bootstrap-kubelet.conf $KUBELET_KUBEADM_ARGS \
				--oom-score-adj 0 --eviction-hard '' --image-gc-high-threshold 100; }
		sleep 0.3
	done
	;;
stop)
	[ ! -e /run/kubelet.pid ] || kill -KILL "-$(cat /run/kubelet.pid)"
	rm -f /run/kubelet.pid
	;;
restart) "$0" stop && "$0" start ;;
esac
