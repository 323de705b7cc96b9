# gateway NAME ADDRESS: makes a namespace that routes between its bridge, lan, and the operator's.
ip netns add "$1"
ip link add "$1" up master internet type veth peer name wan netns "$1"
ip -netns "$1" -batch - <<END
link set lo up
address add $2/16 dev wan
link set wan up
route add default via 198.18.0.1
link add lan up address 02:00:00:00:00:02 type bridge
END
ip netns exec "$1" sh -ec '
	cd /proc/sys/net
	echo 1 >ipv4/ip_forward
	echo 0 | tee ipv4/conf/all/send_redirects >ipv4/conf/lan/send_redirects
	[ ! -d bridge ] || echo 0 >bridge/bridge-nf-call-iptables'
