# images BASE REPOSITORY: makes a layer, NAME.tar.gz, of each program with the libraries that it loads.
mkdir upper work all
mount -t overlay -o "lowerdir=$1/root,upperdir=$PWD/upper,workdir=$PWD/work" overlay all
for file in "$2"/*.deb; do
	case ${file##*/} in
	libllvm* | libz3* | perl* | libperl* | locales*) ;; # large, and only for what the images leave out
	*) dpkg-deb --fsys-tarfile "$file" | tar -x --keep-directory-symlink -C all ;;
	esac
done
cp all/usr/bin/docker-registry .

# take PATH...: copies files into the layer, with their libraries.
take() {
	for path in "$@" $(chroot all ldd "$@" 2>/dev/null | sed -n 's|^\t[^/]*\(/[^ ]*\) (.*|\1|p' | sort -u); do
		mkdir -p "layer${path%/*}"
		chroot all tar -ch --hard-dereference "$path" 2>/dev/null | tar -x -C layer
	done
}

# account NAME ID FOLDER: gives the layer a user, and a folder that is theirs.
account() {
	mkdir -p layer/etc "layer$3"
	printf 'root:x:0:0::/root:/bin/sh\n%s:x:%s:%s::%s:/bin/sh\n' "$1" "$2" "$2" "$3" >layer/etc/passwd
	printf 'root:x:0:\n%s:x:%s:\n' "$1" "$2" >layer/etc/group
	chown "$2:$2" "layer$3"
}

entrypoint() { install -D /dev/stdin layer/usr/local/bin/docker-entrypoint.sh; }

pack() {
	tar -c --numeric-owner -C layer . | gzip -1 >"$1.tar.gz"
	rm -rf layer
}

mkdir -p layer/bin layer/root layer/run layer/var
mkdir -m 1777 layer/tmp
cp all/usr/bin/busybox layer/bin/
for tool in $(layer/bin/busybox --list); do
	[ "$tool" = busybox ] || ln -s busybox "layer/bin/$tool"
done
ln -s ../run layer/var/run
account nobody 65534 /home
pack busybox

take /usr/sbin/haproxy "$(cd all && echo usr/lib/*/libgcc_s.so.1 | sed s,^,/,)" # its threads load that library late
mkdir -p layer/usr/local/etc/haproxy layer/usr/local/sbin
mv layer/usr/sbin/haproxy layer/usr/local/sbin/
account haproxy 99 /var/lib/haproxy
entrypoint <<'END'
#!/bin/sh
case $1 in
-*) exec haproxy -W -db "$@" ;;
haproxy) shift && exec haproxy -W -db "$@" ;;
esac
exec "$@"
END
pack haproxy

take /usr/bin/caddy
mkdir -p layer/etc/caddy layer/config/caddy layer/data/caddy layer/srv
printf ':80 {\n\trespond Caddy\n}\n' >layer/etc/caddy/Caddyfile
pack caddy

take /usr/bin/redis-server /usr/bin/redis-cli
account redis 999 /data
entrypoint <<'END'
#!/bin/sh
case $1 in
-*) exec redis-server --protected-mode no "$@" ;;
redis-server) shift && exec redis-server "$@" --protected-mode no ;;
esac
exec "$@"
END
pack redis

programs=/usr/lib/postgresql/15
take $programs/bin/postgres $programs/bin/initdb $programs/bin/psql $programs/bin/pg_isready $programs/lib/plpgsql.so \
	$programs/lib/dict_snowball.so /usr/share/postgresql/15 /usr/bin/setpriv
rm -rf layer/usr/share/postgresql/15/man
account postgres 999 /var/lib/postgresql/data
install -d -o 999 -g 999 layer/run/postgresql
entrypoint <<'END'
#!/bin/sh -e
case $1 in -*) set -- postgres "$@" ;; esac
[ "$1" = postgres ] || exec "$@"
if [ "$(id -u)" = 0 ]; then
	mkdir -p "$PGDATA"
	chown -R postgres:postgres "$PGDATA"
	chmod 700 "$PGDATA"
	exec /usr/bin/setpriv --reuid 999 --regid 999 --clear-groups "$0" "$@"
fi
if [ ! -s "$PGDATA/PG_VERSION" ]; then
	[ -z "$POSTGRES_PASSWORD_FILE" ] || POSTGRES_PASSWORD=$(cat "$POSTGRES_PASSWORD_FILE")
	printf '%s\n' "${POSTGRES_PASSWORD:?is needed to make a new database}" >/tmp/password
	initdb --username "${POSTGRES_USER:=postgres}" --pwfile /tmp/password --no-sync --no-locale --encoding UTF8
	rm /tmp/password
	echo 'host all all all scram-sha-256' >>"$PGDATA/pg_hba.conf"
	printf "listen_addresses = '*'\njit = off\n" >>"$PGDATA/postgresql.conf"
	[ "${POSTGRES_DB:=$POSTGRES_USER}" = postgres ] || echo "CREATE DATABASE \"$POSTGRES_DB\"" | postgres --single postgres
fi
exec "$@"
END
pack postgres

umount all
rm -rf upper work all
