# volume FOLDER RECORD IMAGE PATH SUBPATH OWNER makes a volume, unless it exists. One that is empty takes what the image has
# at the path where it is mounted, and then belongs to the user whom the spec has write to it.
umask 077
mkdir -p "$1"
cd "$1"
exec 9>lock
flock 9
if [ ! -e record ]; then
	[ -L data ] || mkdir -p -m 755 data
	printf '%s\n' "$2" >new
	mv new record
fi
[ -d data/ ] || fail "the data that $1/data stands for is missing"
[ ! -e seeding ] || find data/ -mindepth 1 -delete
if [ -z "$5" ] && [ -z "$(ls -A data/)" ]; then
	open "$3"
	if from=$(inside "$4") && [ -d "$from" ]; then
		: >seeding
		cp -a "$from/." data/
	fi
fi
rm -f seeding
at=$(readlink -m "data/$5")
case $at/ in "$(readlink -e data)"/*) ;; *) fail "the subpath $5 leads out of the volume" ;; esac
[ -e "$at" ] || (umask 022; mkdir -p "$at")
[ -z "$6" ] || [ ! -d "$at" ] || [ -n "$(ls -A "$at")" ] || [ "$(stat -c %u "$at")" != 0 ] || chown "$6" "$at"
