# A host's process 1. It sets the host up at the first boot, and starts what is in /etc/rc2.d at each.
configure() {
	echo "$NAME" >/etc/hostname
	printf '127.0.0.1 localhost\n127.0.1.1 %s\n' "$NAME" >/etc/hosts
	echo 'nameserver 198.18.0.2' >/etc/resolv.conf
	echo 'deb [trusted=yes] http://198.18.0.2 ./' >/etc/apt/sources.list
	mkdir -p /etc/ssl/certs
	install -D -m 644 /dev/lab.pem /usr/local/share/ca-certificates/lab.crt
	[ ! -e /etc/ssl/certs/ca-certificates.crt ] || cat /dev/lab.pem >>/etc/ssl/certs/ca-certificates.crt
	mv /dev/lab.pem /etc/ssl/certs/
	tr -d - </proc/sys/kernel/random/uuid >/etc/machine-id
	# Without this line Docker's init script mounts more hierarchies, which the whole machine would get.
	echo 'tmpfs /sys/fs/cgroup tmpfs noauto 0 0' >/etc/fstab
	# That script also gives up if the machine's limits are lower than it likes.
	echo 'ulimit() { command ulimit "$@" 2>/dev/null || true; }' >/lib/lsb/init-functions.d/90-limits
	# As on any Debian, installing a package starts its service.
	printf '#!/bin/sh\necho N 2\n' | install /dev/stdin /usr/sbin/runlevel
	printf '#!/bin/sh\n' | install /dev/stdin /usr/sbin/policy-rc.d
	sed -i /pam_motd/d /etc/pam.d/sshd
	for type in ed25519 ecdsa; do
		ssh-keygen -q -t $type -N '' -f /etc/ssh/ssh_host_${type}_key
	done
	ln -s ../init.d/ssh /etc/rc2.d/S01ssh
	if [ "$LOGIN" != root ]; then
		useradd --create-home --shell /bin/bash "$LOGIN"
		echo "$LOGIN ALL=(ALL) NOPASSWD:ALL" >/etc/sudoers.d/lab
	fi
	if [ -n "$KEY" ]; then
		home=$(getent passwd "$LOGIN" | cut -d: -f6)
		install -d -m 700 -o "$LOGIN" "$home/.ssh"
		echo "$KEY" >"$home/.ssh/authorized_keys"
	fi
}

start() { env -i PATH="$PATH" "$@" || echo "$1 failed with $?"; }

mkdir -m 1777 /run/lock
[ ! -e /dev/lab.pem ] || configure
for service in /etc/rc2.d/S*; do
	start "$service" start
done
[ ! -x /etc/rc.local ] || start /etc/rc.local
if [ -e /dev/user-data ]; then
	install -D -m 700 /dev/user-data /var/lib/cloud/user-data
	rm /dev/user-data
	start /var/lib/cloud/user-data
fi
: >/run/booted
while :; do
	sleep 3600 &
	wait $! || true
done
