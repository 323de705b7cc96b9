#!/bin/bash
# run.sh CACHE DATA [seed]: OpenStack on a copy of the databases in DATA, until standard input ends.
# With "seed", fills DATA instead. Either way it is the first process of new namespaces.
set -eu
cache=$1 data=$2 here=${0%/*}
[ $$ = 1 ] || { echo "run.sh needs namespaces of its own" >&2; exit 1; }

mount --make-rprivate /
mount -t proc proc /proc
for folder in /run /var/lib /var/log; do mount -t tmpfs tmpfs $folder; done
mkdir -p /run/{etc,work,lock,images,nova/instances}
mount -t overlay overlay -o "lowerdir=$cache/root/usr:/usr" /usr
mount -t overlay overlay -o "lowerdir=$cache/root/etc:/etc,upperdir=/run/etc,workdir=/run/work" /etc
export PATH=/usr/sbin:/usr/bin HOME=/run PYTHONPATH=$here:/run/plugins PYTHONPYCACHEPREFIX=$cache/compiled PYTHONWARNINGS=ignore
export EVENTLET_NO_GREENDNS=yes OPENBLAS_NUM_THREADS=1
ip link set lo up
hostname localhost
rm -f /etc/hosts /etc/resolv.conf
echo '127.0.0.1 localhost' >/etc/hosts
cd /run
. "$here/configure.sh"

# await FILE: waits for a socket, unless a service has ended.
await() {
	until [ -S "$1" ]; do
		[ ! -e ended ] || { tail -n 30 "/var/log/$(head -n 1 ended).log" >&2; exit 1; }
		sleep 0.1
	done
}

# start NAME COMMAND...
start() {
	{ "${@:2}" >"/var/log/$1.log" 2>&1 || echo "$1" >>ended; } &
}

mariadb_options=(--no-defaults --datadir=/run/db --innodb-log-file-size=8M --innodb-file-per-table=0)
database() {
	start db mariadbd "${mariadb_options[@]}" --user=root --socket=/run/db.sock --skip-networking \
		--character-set-server=utf8 --innodb-flush-log-at-trx-commit=0 --innodb-doublewrite=0 \
		--innodb-use-native-aio=0 --optimizer-search-depth=1 --max-connections=500
	database=$!
	await db.sock
}

serve() {
	for name; do start "$name" python3 "$here/serve.py" "$name"; done
	for name; do await "$name.sock"; done
}

if [ "${3:-}" = seed ]; then
	. "$here/seed.sh"
	exit
fi
cp -r "$data/db" "$data/keys" "$data/images" .
database
serve keystone placement glance neutron cinder nova
echo ready
cat >/dev/null
