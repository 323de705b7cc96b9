# network RANGE PODS INNER MTU MANAGERS PEERS OPERATORS ties a machine's pods to those of its peers, each given as
# INNER=PODS. Pods sit on a bridge, and VXLAN carries their packets between inner addresses. A machine that is given
# OPERATORS passes their calls to the API on to the MANAGERS.
range=$1 pods=$2 inner=$3 mtu=$4 managers=$5 peers=$6 operators=$7
device=consolas-pods
lock

for module in overlay br_netfilter; do modprobe $module 2>/dev/null || true; done
echo 1 >/proc/sys/net/ipv4/ip_forward
echo 1 >/proc/sys/net/bridge/bridge-nf-call-iptables

# The kubelet's pods mount this very file, so it is written in place.
hosts=$(sed '/ api\.consolas\.internal$/d' /etc/hosts; for manager in $managers; do echo "$manager api.consolas.internal"; done)
[ "$hosts" = "$(cat /etc/hosts)" ] || printf '%s\n' "$hosts" >/etc/hosts

card() { (IFS=./; set -- $1; printf 02:63:%02x:%02x:%02x:00 "$1" "$2" "$3"); }
ip link show $device >/dev/null 2>&1 ||
	ip link add $device address "$(card "$pods")" mtu "$mtu" type vxlan id 1 local "$inner" dstport 8472 nolearning
ip address replace "${pods%/*}/32" dev $device
ip link set $device up
for network in $(ip -4 route show dev $device | cut -d' ' -f1); do
	case "$peers " in *"=$network "*) ;; *) ip route del "$network" dev $device ;; esac
done
for peer in $peers; do
	echo "fdb replace $(card "${peer#*=}") dev $device dst ${peer%=*} self permanent"
done | bridge -batch -
for peer in $peers; do
	network=${peer#*=}
	echo "neighbour replace ${network%/*} lladdr $(card "$network") dev $device nud permanent"
	echo "route replace $network via ${network%/*} dev $device onlink"
done | ip -batch -

# The mesh leads only the machine's own calls into its tunnel. These rules add those that it passes on.
for port in 6443 10250; do
	ip -4 rule show pref 5190 | grep -q "dport $port" || ip -4 rule add pref 5190 ipproto tcp dport $port lookup 5187 protocol kernel
done

# jump TABLE CHAIN TARGET prints the rule that leads to one of our chains, unless that exists.
jump() { iptables -w -t "$1" -C "$2" -j "$3" 2>/dev/null || echo "-I $2 -j $3"; }
rules=$(
	cat <<-END
		*raw
		:consolas-pods - [0:0]
		-A consolas-pods -i lo -j RETURN
		-A consolas-pods -i cni0 -j RETURN
		-A consolas-pods -i $device -j RETURN
		-A consolas-pods -d $range -j DROP
		-A consolas-pods -d 127.0.0.0/8 -j DROP
		$(jump raw PREROUTING consolas-pods)
		COMMIT
		*filter
		:consolas-pods - [0:0]
		-A consolas-pods -i cni0 -j ACCEPT
		-A consolas-pods -o cni0 -j ACCEPT
		-A consolas-pods -p tcp -m conntrack --ctstate DNAT --ctorigdstport 6443 -j ACCEPT
		$(jump filter FORWARD consolas-pods)
		COMMIT
		*nat
		:consolas-pods - [0:0]
		:consolas-api - [0:0]
		-A consolas-pods -d $range -j RETURN
		-A consolas-pods -o consolas0 -j SNAT --to-source $inner
		-A consolas-pods -p tcp --dport 6443 -m conntrack --ctstate DNAT -j SNAT --to-source $inner
		-A consolas-pods -s $pods -j MASQUERADE
		$(jump nat POSTROUTING consolas-pods)
		$(jump nat PREROUTING consolas-api)
	END
	for operator in $operators; do
		set -- $managers
		while [ $# -gt 0 ]; do
			echo "-A consolas-api -s $operator -p tcp --dport 6443 -m addrtype --dst-type LOCAL" \
				"-m statistic --mode nth --every $# --packet 0 -j DNAT --to-destination $1"
			shift
		done
	done
	echo COMMIT
)
printf '%s\n' "$rules" | iptables-restore -w --noflush

config='{"cniVersion": "1.0.0", "name": "consolas", "plugins": [
  {"type": "bridge", "bridge": "cni0", "isDefaultGateway": true, "hairpinMode": true, "mtu": '$mtu',
   "ipam": {"type": "host-local", "subnet": "'$pods'", "dataDir": "/run/consolas-pods"}},
  {"type": "portmap", "capabilities": {"portMappings": true}}]}'
[ "$config" = "$(cat /etc/cni/net.d/00-consolas.conflist 2>/dev/null)" ] || printf '%s\n' "$config" | put /etc/cni/net.d/00-consolas.conflist
