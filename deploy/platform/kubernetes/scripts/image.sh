# reference IMAGE prints the name that containerd has for an image, which may be written without its registry.
reference() {
	ctr -n k8s.io images list -q | awk -v image="$1" '
		{ tail = index(image, "@") ? substr(image, index(image, "@")) : "/" image }
		$0 == image || substr($0, length($0) - length(tail) + 1) == tail { print; found = 1; exit }
		END { exit !found }'
}

# open IMAGE mounts an image at $root until the script ends.
open() {
	name=$(reference "$1") || fail "the image $1 is not on the machine"
	root=$(mktemp -d /run/consolas-image.XXXXXX)
	trap 'ctr -n k8s.io images unmount --rm "$root" >/dev/null; rmdir "$root"' EXIT
	ctr -n k8s.io images mount "$name" "$root" >/dev/null
}

# inside PATH prints where the open image has a path. It fails if there is none, or a link leads out of the image.
inside() {
	found=$(readlink -e "$root/$1") || return 1
	case $found in "$root"/*) printf '%s\n' "$found" ;; *) return 1 ;; esac
}
