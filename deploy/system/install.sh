# ensure COMMAND [APT [DNF [WITH]]] installs a command if it is missing. A mark stands while it does,
# since a command may exist before its package is set up.
ensure() (
	mark=/var/lib/consolas-installing-$1 package=${2:-$1}
	if has "$1" && [ ! -e "$mark" ]; then exit 0; fi
	has apt-get || has dnf || fail "$1 is missing, and the machine has neither apt nor dnf: install it, then try again"
	exec 8>/run/consolas-install.lock
	flock 8
	if has "$1" && [ ! -e "$mark" ]; then exit 0; fi
	# It sets up the package sources. Its own failures are not ours.
	if systemd && has cloud-init; then timeout 600 cloud-init status --wait >/dev/null 2>&1 || true; fi
	# The package manager writes to a file, so that it outlives a lost connection.
	trap '' HUP
	log=/var/log/consolas-install.log
	: >"$mark"
	if has apt-get; then with_apt "$package" "${4:-}"; else with_dnf "${3:-$package}"; fi >$log 2>&1 </dev/null 8>&- || fail "$(tail -n 8 $log)"
	rm "$mark"
	has "$1" || fail "the package $package is installed, but $1 is still missing"
)

# patiently runs a command again while another holds the packages' lock.
patiently() {
	for _ in $(seq 300); do
		if "$@" >"$log.step" 2>&1; then rm "$log.step"; return 0; fi
		grep -Eq 'Could not get lock|Unable to (acquire|lock)|locked by another' "$log.step" || break
		sleep 2
	done
	cat "$log.step"
	rm "$log.step"
	return 1
}

with_apt() {
	export DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1
	patiently dpkg --force-confold --configure -a || true # apt mends the rest
	patiently apt-get -q -o Acquire::Retries=3 update || true # one broken source need not be ours
	packages=$1
	for extra in $2; do
		if apt-cache policy "$extra" | grep -q 'Candidate: [0-9]'; then packages="$packages $extra"; fi
	done
	patiently apt-get -qy -o Acquire::Retries=3 -o Dpkg::Options::=--force-confold \
		--fix-broken --no-remove --no-upgrade --no-install-recommends install $packages
}

with_dnf() {
	for package in $1; do
		if dnf -qy --setopt=install_weak_deps=False install "$package"; then return 0; fi
	done
	return 1
}
