# clear FOLDER removes what joining has set up, and all in the deployment's folder but its volumes.
folder=$1
if has kubeadm; then
	reset
	service kubelet stop >&2 || true
	if systemd; then systemctl disable kubelet; else update-rc.d kubelet disable; fi >/dev/null 2>&1 || true
fi
lock

file=/etc/containerd/config.toml
if [ -e $file.running ]; then
	if [ -e $file.before-consolas ]; then mv $file.before-consolas $file; else rm -f $file; fi
	setsid -w service containerd restart >&2 </dev/null 9>&-
	rm $file.running
fi

rm -rf /etc/cni/net.d/00-consolas.conflist /run/consolas-pods
for device in consolas-pods cni0; do ip link del $device 2>/dev/null || true; done
while ip -4 rule del pref 5190 2>/dev/null; do :; done
hosts=$(sed '/ api\.consolas\.internal$/d' /etc/hosts)
[ "$hosts" = "$(cat /etc/hosts)" ] || printf '%s\n' "$hosts" >/etc/hosts
for family in iptables ip6tables; do
	has $family-save || continue
	$family-save 2>/dev/null | awk -v ours='^(KUBE-|CNI-|consolas-(pods|api)$)' '
		/^\*/ { print; chains = "" }
		/^:/ && substr($1, 2) ~ ours { print $1, "- [0:0]"; chains = chains "-X " substr($1, 2) "\n" }
		/^-A/ && $2 !~ ours && $(NF - 1) == "-j" && $NF ~ ours { sub(/^-A/, "-D"); print }
		/^COMMIT/ { printf "%sCOMMIT\n", chains }' | $family-restore -w --noflush
done

[ -d "$folder" ] || exit 0
cd "$folder"
rm -rf copies proxies certificates
rmdir volumes binds filled filling 2>/dev/null || true
[ -d volumes ] || [ -d binds ] || rm -f record
rmdir "$folder" "${folder%/*}" 2>/dev/null || true
