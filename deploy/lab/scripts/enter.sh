# enter COMMAND...: lays out the operator's network, in new namespaces, and runs the command there.
mount -t tmpfs -o mode=755 tmpfs /run # hides the machine's own sockets and named namespaces
ip netns add outside
ip -batch - <<END
link set lo up
link add internet address 02:00:00:00:00:01 type bridge
address add 198.18.0.1/16 dev internet
address add 198.18.0.2/16 dev internet
link set internet up
link add outside type veth peer name eth0 netns outside
address add 203.0.113.1/24 dev outside
link set outside up
END
ip -netns outside -batch - <<END
address add 203.0.113.9/24 dev eth0
link set eth0 up
route add default via 203.0.113.1
END
cd /proc/sys/net/ipv4
echo 1 >ip_forward
echo 0 >icmp_ratemask # a look-up that no server answers fails at once
echo 0 | tee conf/all/send_redirects >conf/internet/send_redirects
cd - >/dev/null
# The shell stays as process 1, to reap orphans.
"$@"
exit
