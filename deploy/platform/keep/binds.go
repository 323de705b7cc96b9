package keep

import (
	"context"
	"path"

	"consolas/deploy/host"
	"consolas/deploy/work"
)

// bindsScript takes the deployment's folder, then triples of a path to make, and a name and record or none.
const bindsScript = `folder=$1; shift
while [ $# -gt 0 ]; do
	[ -z "$2" ] || { mkdir -p "$folder/binds"; printf '%s\n' "$3" >"$folder/binds/.$2.$$"; mv "$folder/binds/.$2.$$" "$folder/binds/$2"; }
	[ -e "$1" ] || (umask 022; mkdir -p "$1") || [ "$(id -u)" != 0 ]
	shift 3
done`

// MakeBinds makes the machine's folders that a unit writes to, and records those that keep data in the deployment's folder.
func MakeBinds(ctx context.Context, h host.Host, folder string, u *work.Unit) error {
	var args []string
	for _, v := range u.Volumes {
		if err := CheckName(v.Name); err != nil {
			return err
		} else if v.Path != "" {
			args = append(args, v.Path, v.Name, JSON(work.Stored{Volume: v, Instance: u.Instance}))
		}
	}
	for _, c := range u.Containers {
		for _, m := range c.Mounts {
			if m.Kind == work.HostMount && m.Writable {
				args = append(args, path.Join(m.Source, path.Clean("/"+m.Subpath)), "", "")
			}
		}
	}
	if len(args) == 0 {
		return nil
	}
	_, err := Sh(ctx, h, nil, bindsScript, append([]string{folder}, args...)...)
	return err
}
