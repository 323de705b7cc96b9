package docker

// As it starts, Docker tries each container once. On an overlay that try may fail: after a loss of power the
// swarm still holds the container's address, or no manager is up yet. Those that share a holder's network always
// fail, since Docker tries them before the holder. So a server tries again for a while after each boot. Where
// there are holders it also does each minute, since those need it whenever Docker alone is restarted.

import (
	"context"
	"fmt"

	"consolas/deploy/host"
	"consolas/deploy/system"
)

// reviveScript defines revive, which takes the deployment's id and folder, and perhaps a copy's ID. It starts the
// containers that should run and that Docker could not start, and fails if there were any.
const reviveScript = `revive() {
	ids=$(docker ps -aq -f "label=` + IDLabel + `=$1" ${3:+-f "label=` + copyLabel + `=$3"} -f status=exited) || return 1
	[ -n "$ids" ] || return 0
	docker inspect -f '{{$p := .HostConfig.RestartPolicy}}{{if and .State.Error (ne (print $p.Name) "no") (not $p.MaximumRetryCount)}}
{{.Name}} {{.HostConfig.NetworkMode}} {{index .Config.Labels "` + copyLabel + `"}}{{end}}' $ids | {
		found=0 later=
		while read -r name mode copy; do
			[ -n "$name" ] && [ ! -e "$2/copies/$copy/stopped" ] || continue
			found=1
			case $mode in container:*) later="$later $name:$copy" ;; *) again "$name" "$2/copies/$copy" & ;; esac
		done
		wait
		for x in $later; do again "${x%:*}" "$2/copies/${x#*:}"; done
		exit $found
	}
}
again() { [ -e "$2/stopped" ] || { docker start "${1#/}" && [ -e "$2/stopped" ] && docker stop "${1#/}"; }; }
`

// bootScript watches for ten minutes, and then for up to a day while something is left to do.
const bootScript = reviveScript + `(
	trap '' HUP
	export PATH="$PATH:/usr/local/bin:/snap/bin"
	round=0
	while sleep 5 && [ -d "$2" ] && [ $((round += 1)) -le 17280 ]; do
		if revive "$1" "$2" && [ $round -ge 120 ]; then break; fi
	done
) </dev/null >/dev/null 2>&1 &`

func (e *Engines) bootName() string { return e.setup.Deployment.ID + "-revive" }

// ReviveOnBoot has a server try again, after each boot, those of the deployment's containers that Docker
// fails to start. Start sees to this itself, and Clear undoes it.
func (e *Engines) ReviveOnBoot(ctx context.Context, machine string) error {
	g, err := e.engine(ctx, machine)
	if err != nil || g.isLocal() {
		return err
	}
	return g.hooked.do(func() error {
		return system.OnBoot(ctx, g.Host, e.bootName(), bootScript, e.setup.Deployment.ID, e.folder(g))
	})
}

// keepUp has a server bring a group back when Docker does not.
func (e *Engines) keepUp(ctx context.Context, g *engine, p *group) error {
	err := e.ReviveOnBoot(ctx, g.ID)
	if holder := p.find(holderRole); err != nil || holder == nil || !holder.Attached {
		return err
	}
	return e.setCron(ctx, g, p.ID, "* * * * *", fmt.Sprintf("%srevive %s %s %s\n", reviveScript,
		host.Quote(e.setup.Deployment.ID), host.Quote(e.folder(g)), p.ID))
}
