# The machine's network is the sum of the files in network.d, one for each key. Their lines are:
#
#   inner ADDRESS                      the machine's own, which is added if no device has it
#   claim ADDRESS                      a further address on the device that leads to it
#   guard PROTOCOL PORT                admits only peers
#   shut PROTOCOL PORT                 admits only peers and the machine's own containers
#   bridge DEVICE                      containers that nothing outside may route to
#   near ADDRESS DEVICE NAME           a peer on the same private network
#   far ADDRESS KEY ENDPOINT NAME      a peer behind the tunnel
#   tunnel PORT MTU
tunnel=consolas0
chains='CONSOLAS-IN CONSOLAS-PEERS CONSOLAS-LOCAL CONSOLAS-FORWARD'

wanted() { cat $etc/network.d/* 2>/dev/null | sort -u; }
# lines KIND prints the rest of each line of a kind.
lines() { wanted | sed -n "s/^$1 //p"; }

rules() {
	echo '*filter'
	printf ':%s - [0:0]\n' $chains
	echo '-A CONSOLAS-IN -i lo -j RETURN'
	echo '-A CONSOLAS-IN -m conntrack --ctstate ESTABLISHED --ctdir REPLY -j RETURN'
	printf -- '-A CONSOLAS-LOCAL -i %s -j ACCEPT\n' docker0 br-+
	wanted | awk -v family="$1" -v tunnel=$tunnel '
		$1 == "guard" { print "-A CONSOLAS-IN -p", $2, "--dport", $3, "-j CONSOLAS-PEERS" }
		$1 == "shut" { print "-A CONSOLAS-IN -p", $2, "--dport", $3, "-j CONSOLAS-LOCAL" }
		$1 == "tunnel" {
			print "-A CONSOLAS-IN -p udp --dport", $2, "-j ACCEPT"
			print "-A CONSOLAS-PEERS -i", tunnel, "-j ACCEPT"
		}
		$1 == "near" && family == "iptables" && !seen[$2, $3]++ { print "-A CONSOLAS-PEERS -s", $2, "-i", $3, "-j ACCEPT" }
		$1 == "bridge" {
			print "-A CONSOLAS-LOCAL -i", $2, "-j ACCEPT"
			print "-A CONSOLAS-FORWARD ! -i", $2, "-o", $2, "-m conntrack ! --ctstate DNAT,ESTABLISHED,RELATED -j DROP"
		}'
	# Docker before 28 forwards what a neighbour addresses to a port that is published on loopback.
	[ "$1" != iptables ] || echo '-A CONSOLAS-FORWARD -m conntrack --ctorigdst 127.0.0.0/8 -j DROP'
	echo '-A CONSOLAS-LOCAL -j CONSOLAS-PEERS'
	echo '-A CONSOLAS-PEERS -j DROP'
	# Docker puts its own rules first in FORWARD, all but DOCKER-USER, which it adopts if it exists.
	$1 -w -S DOCKER-USER >/dev/null 2>&1 || echo '-N DOCKER-USER'
	first "$1" INPUT CONSOLAS-IN
	first "$1" DOCKER-USER CONSOLAS-FORWARD
	echo COMMIT
}

# first FAMILY CHAIN TARGET prints the rules that make the jump to the target the chain's first.
first() {
	$1 -w -S "$2" 2>/dev/null | sed -n "s/^-A \($2 -j $3\)\$/-D \1/p"
	echo "-I $2 1 -j $3"
}

families() {
	echo iptables
	[ ! -e /proc/net/if_inet6 ] || echo ip6tables
}

firewall() {
	for family in $(families); do
		if wanted | grep -Eq '^(guard|shut) '; then
			text=$(rules "$family")
			printf '%s\n' "$text" | "$family-restore" -w --noflush
		elif $family -w -S CONSOLAS-IN >/dev/null 2>&1; then
			text=$(
				echo '*filter'
				{ first "$family" INPUT CONSOLAS-IN; first "$family" DOCKER-USER CONSOLAS-FORWARD; } | sed /^-I/d
				printf -- '-F %s\n' $chains
				printf -- '-X %s\n' $chains
				echo COMMIT
			)
			printf '%s\n' "$text" | "$family-restore" -w --noflush
		fi
	done
}

# Our addresses are told from the machine's others by their label. Being /32, none is chosen as a source.
ours() { ip -o -4 address show label '*:cs' | awk '{ sub("/32", "", $4); print $4, $2 }'; }

addresses() {
	ours | while read -r address device; do
		wanted | grep -Fqx -e "inner $address" -e "claim $address" || ip address del "$address/32" dev "$device"
	done
	wanted | grep -E '^(inner|claim) ' | while read -r kind address; do
		[ -z "$(ip -o address show to "$address/32")" ] || continue
		device=lo
		[ "$kind" = inner ] || device=$(ip -o route get "$address" | sed 's/.* dev \([^ ]*\).*/\1/')
		ip address add "$address/32" dev "$device" label "$(printf %.12s "$device"):cs"
	done
}

tunnels() {
	set -- $(lines tunnel)
	if [ $# -eq 0 ]; then
		ip link del $tunnel 2>/dev/null || true
		rm -f $etc/endpoints
		return
	fi
	if ! wg show $tunnel listen-port >/dev/null 2>&1; then
		ip link add $tunnel type wireguard 2>/dev/null ||
			setsid -w "$(command -v wireguard-go || echo wireguard)" $tunnel >/dev/null 2>&1 </dev/null 9>&- ||
			fail 'WireGuard starts neither in the kernel nor as wireguard-go'
	fi
	[ "$(wg show $tunnel listen-port)" = "$1" ] || wg set $tunnel private-key $etc/tunnel.key listen-port "$1"
	ip link set $tunnel mtu "$2" up
	# A peer that is as it should be is not named again: it may have been heard from at another endpoint.
	touch $etc/endpoints
	changes=$({ wg show $tunnel allowed-ips | sed 's/^/live /'; sed 's/^/was /' $etc/endpoints; wanted; } | awk '
		$1 == "live" { live[$2] = $3 }
		$1 == "was" { was[$3] = $4 }
		$1 == "far" && !kept[$3]++ && (live[$3] != $2 "/32" || was[$3] != $4) {
			print "peer", $3, ($4 == "-" ? "" : "endpoint " $4), "persistent-keepalive 25 allowed-ips", $2 "/32"
		}
		END { for (key in live) if (!kept[key]) print "peer", key, "remove" }')
	[ -z "$changes" ] || (set -f; wg set $tunnel $changes)
	lines far | put $etc/endpoints
	{ ip -4 route show dev $tunnel | sed 's/^/live /'; wanted; } | awk -v tunnel=$tunnel -v inner="$(lines inner | head -n 1)" '
		$1 == "live" { live[$2] = 1 }
		$1 == "far" && !kept[$2]++ && !($2 in live) { print "route replace", $2, "dev", tunnel, "src", inner }
		END { for (address in live) if (!kept[address]) print "route del", address, "dev", tunnel }' | ip -batch -
}

# digest sums up what is wanted and what is in force, so that a change to either shows.
digest() {
	{
		wanted
		for family in $(families); do $family -w -S | grep CONSOLAS- | sort; done
		ours | sort
		wg show $tunnel allowed-ips | sort
		ip -4 route show dev $tunnel
	} 2>/dev/null | cksum
}

apply() {
	firewall
	addresses
	tunnels
	digest | put $etc/applied
}
