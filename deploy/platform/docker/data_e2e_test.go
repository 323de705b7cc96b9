//go:build e2e

package docker

import (
	"context"
	"io"
	"strings"

	"consolas/deploy/host"
	"consolas/deploy/platform"
	"consolas/deploy/platform/keep"
	"consolas/deploy/work"
)

const awkwardData = `cd "$1"
mkdir -p "$2/empty" lost+found deep/lost+found
printf 'a\0b' >"$2/new
line"; : >./-rf; : >"$(printf '\377')"; echo found >lost+found/x; echo kept >deep/lost+found/x
head -c 3000000 /dev/urandom >random; ln random twin; ln -s /no/where link; mkfifo pipe
truncate -s 64M sparse; echo end >>sparse
cp /bin/true tool; chown -h 70000:999 tool link .; chmod 4750 tool; chmod 710 .; touch -d 2001-02-03 tool
perl -e '($f, $n, $v) = ("random", "user.note", "hello"); syscall($ARGV[0], $f, $n, $v, 5, 0) == 0 or die $!' "$(uname -m | sed 's/x86_64/188/; s/aarch64/5/')"`

const describeData = `cd "$1"; find . -path ./lost+found -prune -o -printf '%p %y %U %G %m %l\n' -type f -printf '%n %s %T@\n' | sort
cksum random sparse; [ "$(du -k sparse | cut -f1)" -lt 1024 ] && echo sparse; tar --xattrs -cf - random | grep -ao user.note=hello`

// meddler changes the commands that a host runs.
type meddler struct {
	host.Host
	change func(c *host.Command)
}

func (m *meddler) Run(ctx context.Context, c host.Command) error {
	m.change(&c)
	return m.Host.Run(ctx, c)
}

func (r *rig) meddling(machine int, change func(*host.Command)) *Engines {
	setup, members := r.setup, append([]platform.Member(nil), r.members...)
	members[machine].Host = &meddler{members[machine].Host, change}
	setup.Members = func() []platform.Member { return members }
	e := New(setup)
	r.t.Cleanup(func() { e.Close() })
	return e
}

func (r *rig) keeper() (*work.Unit, work.Stored) {
	u, main := r.unit("db", idle)
	u.Volumes, main.Mounts = []work.Volume{{Name: "data"}}, []work.Mount{{Kind: work.VolumeMount, Source: "data", Path: "/data", Writable: true}}
	main.Health = &work.Health{Command: []string{"true"}}
	return u, work.Stored{Volume: u.Volumes[0], Instance: u.Instance}
}

func testCopyData(r *rig) {
	ctx := r.t.Context()
	u, v := r.keeper()
	r.refuses(r.CopyData(ctx, v, "h1", "h2"), "not there")
	c := r.start(u, work.Healthy)
	place := "/var/lib/docker/volumes/" + r.VolumeName("data") + "/_data"
	r.on("h1", awkwardData, place, awkward)
	r.refuses(r.CopyData(ctx, v, "h1", "h2"), "uses it")
	r.must(r.Stop(ctx, c))

	cut := r.meddling(1, func(c *host.Command) {
		if strings.Contains(c.Script, "--same-owner") {
			c.Stdin = io.LimitReader(c.Stdin, 1<<20)
		}
	})
	r.refuses(cut.CopyData(ctx, v, "h1", "h2"), "write it")
	u.Machine = "h2"
	_, err := r.try(u)
	r.refuses(err, "only a part of volume data")
	r.refuses(r.CopyData(ctx, v, "h2", "h1"), "only a part of volume data")
	for _, harm := range []string{"printf x | dd of=sparse conv=notrunc", "chown 1 twin", "touch extra"} {
		spoilt := r.meddling(1, func(c *host.Command) {
			if strings.Contains(c.Script, "--same-owner") {
				c.Script += "; " + harm
			}
		})
		r.refuses(spoilt.CopyData(ctx, v, "h1", "h2"), "differs")
	}

	r.must(r.CopyData(ctx, v, "h1", "h2"))
	r.same(r.on("h2", describeData, place), r.on("h1", describeData, place))
	r.same(keep.JSON(r.observe("h2").Volumes), keep.JSON([]work.Stored{v}))
	r.same(r.in(r.start(u, work.Healthy), `cat /data/deep/lost+found/x; [ ! -e /data/lost+found ]`), "kept")
}

func testCopyBinds(r *rig) {
	ctx := r.t.Context()
	v := work.Stored{Volume: work.Volume{Name: "bind", Path: "/srv/" + awkward}}
	r.on("h1", `mkdir -p "$1"; echo ours >"$1/f"`, v.Path)
	r.on("h2", `mkdir -p "$1"; echo theirs >"$1/.f"`, v.Path)
	r.refuses(r.CopyData(ctx, v, "h1", "h2"), "did not put there")
	r.same(r.on("h2", `cat "$1/.f"; rm "$1/.f"`, v.Path), "theirs")
	r.must(r.CopyData(ctx, v, "h1", "h2"))
	r.must(r.CopyData(ctx, v, "h1", "h2"))
	r.same(keep.JSON(r.observe("h2").Volumes), keep.JSON([]work.Stored{v}))
	r.must(r.DeleteData(ctx, "h2", v.Volume))
	r.same(r.on("h2", `cat "$1/f"`, v.Path), "ours")
	r.refuses(r.CopyData(ctx, v, "h1", "h2"), "did not put there")

	file := work.Stored{Volume: work.Volume{Name: "file", Path: "/srv/new/" + awkward}}
	r.on("h1", `mkdir /srv/new; echo one >"$1"; touch /srv/new/beside`, file.Path)
	r.must(r.CopyData(ctx, file, "h1", "h2"))
	r.same(r.on("h2", `cat /srv/new/*; ls /srv/new | wc -l`), "one\n1")

	big := work.Stored{Volume: work.Volume{Name: "big", Path: "/srv/big"}}
	r.on("h1", `mkdir /srv/big; head -c 3000000 /dev/urandom >/srv/big/f`)
	r.on("h2", `mkdir /srv/big; mount -t tmpfs -o size=1m tmpfs /srv/big`)
	r.refuses(r.CopyData(ctx, big, "h1", "h2"), "only 1 MiB are free")
}

func testDisk(r *rig) {
	ctx := r.t.Context()
	u, v := r.keeper()
	const folder = "/mnt/disk/data"
	r.must(r.Bind(ctx, "h1", v, folder))
	r.must(r.Bind(ctx, "h1", v, folder))
	r.refuses(r.Bind(ctx, "h1", v, "/mnt/other"), "already")
	_, err := r.try(u)
	r.refuses(err, "no such file")
	r.on("h1", `[ ! -e "$1" ]; mkdir -p "$1"; echo row >"$1/f"`, folder)
	c := r.start(u, work.Healthy)
	r.same(r.in(c, `cat /data/f`), "row")
	r.must(r.Stop(ctx, c))
	r.must(r.CopyData(ctx, v, "h1", "h2"))
	r.refuses(r.Unbind(ctx, "h2", v.Volume), "not on a disk")
	r.refuses(r.Unbind(ctx, "h1", v.Volume), "uses it")
	r.on("h1", `mv /mnt/disk /mnt/away`)
	_, err = r.Start(ctx, c, nil)
	r.refuses(err, "no such file")
	r.on("h1", `mv -T /mnt/away /mnt/disk`)
	r.must(r.Remove(ctx, c))
	r.must(r.Unbind(ctx, "h1", v.Volume))
	r.same(r.on("h1", `cat "$1/f"`, folder), "row")
	r.same(keep.JSON(r.observe("h1").Volumes), "null")
}
