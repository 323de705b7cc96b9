# runner RUN ENDED...: runs an operation's script in a session of its own, with the copy's lock as descriptor 9 and its
# log as the output. If it succeeds, the operations in ENDED are no longer in effect.
run=$1
shift
mapfile -d '' -t settings <"$run/settings"
title=${settings[0]} limit=${settings[1]} retries=${settings[2]} outputs=${settings[3]}
timeout=$(command -v timeout)
export HOME=/root DEBIAN_FRONTEND=noninteractive CONSOLAS_OUTPUTS=$run/given

# Through a pipe, since a script that opens /dev/stderr would empty a file. It lasts as long as a daemon holds it.
exec > >(exec cat 9>&-) 2>&1

mkdir -p "$run/bin"
for program in apt apt-get dpkg dpkg-reconfigure debconf-set-selections dnf yum sudo; do
	! command -v $program >/dev/null || ln -sf ../turns "$run/bin/$program"
done

attempt() (
	: >"$run/given" >"$run/given.set"
	cd "$run/../../files" || exit
	umask 022
	PATH=$run/bin:$PATH
	# The inputs come last, since they may have any name.
	exec 3<"$run/env" 9>&-
	set -- "$timeout" -k 10 "$limit" "${settings[@]:4}" "$run/script"
	while IFS= read -r -u 3 -d '' _consolas_pair; do export "${_consolas_pair?}"; done
	exec "$@" 3<&-
)

collect() {
	{ cat "$run/given.set"; sed '$a\' "$run/given" | tr '\n' '\0'; } >"$run/all"
	for name in $outputs; do
		grep -za "^$name=" "$run/all" || { echo "The script has not given its output $name." >&2; return 1; }
	done >"$run/outputs"
}

for ((try = 0; ; try++)); do
	echo "== $title, $(date -u '+%F %T') UTC"
	attempt && collect
	status=$?
	[ $status != 124 ] || echo "The script was ended after $limit s."
	if [ $status = 0 ] || [ $try -ge "$retries" ]; then break; fi
	echo "== status $status; it is tried again"
	sleep $((try < 5 ? 1 << try : 30))
done
last="== $title has ended with status $status"
echo "$last"
for _ in {1..500}; do
	! tail -c 65536 "$run/log" | grep -qaF -- "$last" || break
	sleep 0.01
done
for ended; do
	[ $status != 0 ] || rm -f "$run/../$ended/status" "$run/../$ended/begun"
done
echo $status >"$run/status.new"
sync "$run/status.new" "$run/outputs" 2>/dev/null
mv "$run/status.new" "$run/status"
sync "$run"
