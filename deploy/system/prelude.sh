set -eu
export LC_ALL=C PATH="$PATH:/usr/local/sbin:/usr/sbin:/sbin"
etc=/etc/consolas
has() { command -v "$1" >/dev/null 2>&1; }
fail() { printf '%s\n' "$*" >&2; exit 1; }
systemd() { [ -d /run/systemd/system ]; }
# lock keeps other changes out until the script ends. A daemon must be started without descriptor 9.
lock() { exec 9>/run/consolas.lock; flock 9; }
# put replaces a file with the input, whole or not at all. Patterns do not match the hidden draft.
put() {
	mkdir -p "${1%/*}"
	cat >"${1%/*}/.draft"
	sync "${1%/*}/.draft"
	mv "${1%/*}/.draft" "$1"
}
