# on_boot NAME SCRIPT [ARGUMENT...] adds to the boot hook, which runs its scripts in their names' order.
on_boot() {
	entry=$etc/boot.d/$1 boot_script=$2
	shift 2
	if [ $# -gt 0 ]; then printf '%s\0' "$@"; fi | put "$entry.args"
	printf '%s\n' "$boot_script" | put "$entry.sh"
	[ ! -e $etc/boot ] || return 0
	if systemd; then
		put /etc/systemd/system/consolas.service <<-END
			[Unit]
			Description=Firewall, tunnels, addresses and disks of consolas
			Wants=network-online.target
			After=network-online.target ufw.service firewalld.service nftables.service netfilter-persistent.service
			Before=docker.service kubelet.service

			[Service]
			Type=oneshot
			RemainAfterExit=yes
			ExecStart=/bin/sh $etc/boot

			[Install]
			WantedBy=multi-user.target docker.service
		END
		systemctl enable consolas.service >&2
	else
		has update-rc.d || fail "the machine has neither systemd nor Debian's init scripts, so nothing would last through a reboot"
		put /etc/init.d/consolas <<-END
			#!/bin/sh
			### BEGIN INIT INFO
			# Provides:          consolas
			# Required-Start:    \$network \$remote_fs
			# Required-Stop:
			# X-Start-Before:    docker
			# Default-Start:     2 3 4 5
			# Default-Stop:
			# Short-Description: Firewall, tunnels, addresses and disks of consolas
			### END INIT INFO
			[ "\$1" != start ] || exec sh $etc/boot
		END
		chmod 755 /etc/init.d/consolas
		update-rc.d consolas defaults >&2
	fi
	put $etc/boot <<-END
		status=0
		for script in $etc/boot.d/*.sh; do
		  xargs -0 sh "\$script" <"\${script%.sh}.args" || status=1
		done
		exit \$status
	END
}

off_boot() {
	rm -f "$etc/boot.d/$1.sh" "$etc/boot.d/$1.args"
	[ -d $etc ] || return 0
	rmdir $etc/boot.d 2>/dev/null || [ ! -d $etc/boot.d ] || return 0
	rm -f $etc/boot
	if [ -e /etc/systemd/system/consolas.service ]; then
		systemctl disable consolas.service >&2
		rm /etc/systemd/system/consolas.service
	elif [ -e /etc/init.d/consolas ]; then
		update-rc.d -f consolas remove >&2
		rm /etc/init.d/consolas
	fi
	rmdir $etc 2>/dev/null || true
}
