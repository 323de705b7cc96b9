package docker

import (
	"context"
	"fmt"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"consolas/deploy/host"
	"consolas/deploy/system"
)

// CronTimes spells a schedule for a machine's cron, or says why that cannot follow it. Cron itself would
// skip the entry in silence.
func CronTimes(schedule string) (string, error) {
	fields := strings.Fields(strings.ToLower(schedule))
	if len(fields) == 1 && slices.Contains([]string{"@hourly", "@daily", "@midnight", "@weekly", "@monthly", "@yearly", "@annually"}, fields[0]) {
		return fields[0], nil
	}
	if len(fields) != 5 {
		return "", fmt.Errorf(`the schedule %q is not the five fields of cron, such as "0 3 * * *"`, schedule)
	}
	for i, f := range []cronField{
		{"minute", 0, 59, ""}, {"hour", 0, 23, ""}, {"day", 1, 31, ""},
		{"month", 1, 12, "jan feb mar apr may jun jul aug sep oct nov dec"}, {"weekday", 0, 7, "sun mon tue wed thu fri sat"},
	} {
		items := strings.Split(fields[i], ",")
		for j, item := range items {
			var ok bool
			if items[j], ok = f.spell(item); !ok {
				return "", fmt.Errorf("in the schedule %q, %q is no %s", schedule, item, f.name)
			}
		}
		fields[i] = strings.Join(items, ",")
	}
	return strings.Join(fields, " "), nil
}

type cronField struct {
	name        string
	least, most int
	words       string
}

// spell writes one item of a list with numbers alone, which every cron reads.
func (f cronField) spell(item string) (string, bool) {
	span, step, stepped := strings.Cut(item, "/")
	if stepped {
		n, err := strconv.ParseUint(step, 10, 8)
		if err != nil || n == 0 {
			return "", false
		}
		step = fmt.Sprintf("/%d", n)
	}
	if span == "*" || span == "?" {
		return "*" + step, true
	}
	first, last, ranged := strings.Cut(span, "-")
	from, to := f.number(first), f.most
	if ranged {
		to = f.number(last)
	} else if !stepped {
		return strconv.Itoa(from), from >= 0
	}
	return fmt.Sprintf("%d-%d%s", from, to, step), 0 <= from && from <= to
}

// number is negative for what the field cannot hold.
func (f cronField) number(text string) int {
	if i := slices.Index(strings.Fields(f.words), text); i >= 0 {
		return f.least + i
	}
	if n, err := strconv.Atoi(text); err == nil && f.least <= n && n <= f.most {
		return n
	}
	return -1
}

// schedule has cron run a job's containers in their order. A run is skipped while the last is under way.
func (e *Engines) schedule(ctx context.Context, g *engine, p *group) error {
	times, err := CronTimes(p.find(mainRole).Schedule)
	if err != nil {
		return err
	}
	var ending, beside, steps []string
	for _, b := range p.boxes {
		name := host.Quote(b.name())
		switch b.Role {
		case holderRole, sidecarRole:
			beside, steps = slices.Insert(beside, 0, name), append(steps, "docker start "+name)
		case initRole, mainRole:
			ending, steps = append(ending, name), append(steps, "finish "+name)
		}
	}
	script := `finish() {
	docker start "$1" || return
	while [ "$(docker inspect -f '{{.State.Running}}' "$1")" = true ]; do docker wait "$1"; sleep 1; done
	[ "$(docker inspect -f '{{.State.ExitCode}}' "$1")" = 0 ]
}
docker inspect -f '{{.State.Running}}' ` + strings.Join(ending, " ") + " | grep -q true && exit\n" + strings.Join(steps, " && ") + "\n"
	if len(beside) > 0 {
		script += "docker stop " + strings.Join(beside, " ") + "\n"
	}
	return e.setCron(ctx, g, p.ID, times, script)
}

// cronScript takes a copy's folder, an entry's name, and its times and command or none. It reads the script
// that the entry runs. A server has a file for each entry, and an operator has lines in their own table.
const cronScript = `if [ -n "$3" ]; then mkdir -p "$1"; cat >"$1/cron.new"; mv "$1/cron.new" "$1/cron"; fi
if [ "$5" = server ]; then
	[ -n "$3" ] || { rm -f "/etc/cron.d/$2" "/etc/cron.d/.$2"; exit; }
	printf '%s root %s # %s\n' "$3" "$4" "$2" >"/etc/cron.d/.$2"; chmod 644 "/etc/cron.d/.$2"; mv "/etc/cron.d/.$2" "/etc/cron.d/$2"
	grep -qsx -e cron -e crond /proc/[0-9]*/comm ||
		{ systemctl enable --now cron || systemctl enable --now crond || service cron start; } >/dev/null 2>&1 </dev/null ||
		fail 'cron does not run, and cannot be started'
	exit
fi
command -v crontab >/dev/null || { [ -z "$3" ] && exit; fail 'a schedule needs cron: install it'; }
table=$(crontab -l 2>/dev/null) || case $(crontab -l 2>&1) in *'no crontab'* | *'No such file'*) ;; *) fail 'cannot read your crontab' ;; esac
{ [ -z "$table" ] || printf '%s\n' "$table" | sed "/ # $2\$/d"; [ -z "$3" ] || printf '%s %s # %s\n' "$3" "$4" "$2"; } | crontab -`

// setCron gives a copy its one entry, or with no times takes it away.
func (e *Engines) setCron(ctx context.Context, g *engine, id, times, script string) error {
	folder, place := e.copyFolder(g, id), "server"
	preface := "export PATH=/usr/local/bin:/usr/bin:/bin:/snap/bin\n"
	if g.isLocal() {
		place, preface = "local", ""
		for _, name := range []string{"PATH", "DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_CONFIG"} {
			if value := os.Getenv(name); value != "" {
				preface += "export " + name + "=" + host.Quote(value) + "\n"
			}
		}
		g.crontab.Lock()
		defer g.crontab.Unlock()
	} else if times != "" {
		cron := system.Program{Command: "crontab", Apt: "cron", Dnf: "cronie"}
		if err := g.hasCron.do(func() error { return system.Ensure(ctx, g.Host, cron) }); err != nil {
			return err
		}
	}
	if times != "" && strings.ContainsAny(folder, "%\n") {
		return fmt.Errorf("cron cannot run a script in %q", folder)
	}
	command := "sh " + host.Quote(path.Join(folder, "cron")) + " >/dev/null 2>&1"
	if _, err := g.sh(ctx, strings.NewReader(preface+script), cronScript, folder, e.ContainerName(id), times, command, place); err != nil {
		return fmt.Errorf("set its entry for cron: %w", err)
	}
	return nil
}
