# Turns new namespaces into a host, whose root is FOLDER/root over LAYERS, and then runs INIT in it.
read -r _ # the network card is in
ip -batch - <<END
link set lo up
address add $ADDRESS dev eth0
link set eth0 up
route add default via $GATEWAY
END
hostname "$NAME"
mount --make-rprivate /
cd "$FOLDER"
mkdir -p root work merged docker containerd kubelet
# Nothing need outlast the machine, so syncs are left out. An overlay mounted so is marked, and must be unmarked.
rm -rf work/work/incompat
mount -t overlay -o "volatile,lowerdir=$LAYERS,upperdir=$FOLDER/root,workdir=$FOLDER/work" overlay merged
cd merged

attach() { mount --mkdir --bind "$1" "$2"; }
attach ../docker var/lib/docker # an overlay cannot hold another's files
attach ../containerd var/lib/containerd
attach ../kubelet var/lib/kubelet
attach "$SHARED" ".$SHARED"
attach ../dev dev
if [ ! -e dev/null ]; then
	mkdir dev/net dev/pts dev/shm
	for device in null zero full random urandom tty net/tun; do
		cp -a "/dev/$device" "dev/$device"
	done
	chmod 666 dev/net/tun
	ln -s pts/ptmx /proc/self/fd dev/
	ln -s fd/0 dev/stdin
	ln -s fd/1 dev/stdout
	ln -s fd/2 dev/stderr
	cp "$CERTIFICATE" ../dev/lab.pem
fi
mount -t devpts -o newinstance,ptmxmode=666,gid=5,mode=620 devpts dev/pts
mount -t tmpfs tmpfs dev/shm
mount -t tmpfs -o mode=755 tmpfs run
mount -t proc proc proc
# Only the network's settings belong to the host; the rest are the machine's.
for path in proc/sys/* proc/sysrq-trigger; do
	[ "$path" = proc/sys/net ] || [ ! -e "$path" ] || mount --bind -o ro "$path" "$path"
done
mount -t sysfs sysfs sys
mount -o remount,bind,ro sys
mount -t tmpfs -o mode=755 tmpfs sys/fs/cgroup
while IFS=: read -r _ controllers _; do
	case $controllers in
	'') ;;
	name=*) mount --mkdir -t cgroup -o "none,$controllers" cgroup "sys/fs/cgroup/${controllers#name=}" ;;
	*) mount --mkdir -t cgroup -o "$controllers" cgroup "sys/fs/cgroup/$controllers" ;;
	esac
done </proc/self/cgroup

pivot_root . mnt
cd /
umount --lazy /mnt
mount --make-rshared /
exec sh -euc "$INIT"
