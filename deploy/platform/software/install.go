package software

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"consolas/deploy/platform/keep"
	"consolas/deploy/platform/wait"
	"consolas/deploy/system"
	"consolas/deploy/work"
	"consolas/model"
)

// Prepare records software on its machine, closes its private ports before anything can listen there, and uploads its artifacts.
func (p *Platform) Prepare(ctx context.Context, u *work.Unit) (work.Copy, error) {
	at := place{u.Machine, u.InPlace()}
	var has model.OS
	if p.know(func(f *work.Facts) { has = f.Systems[u.Machine].OS }); !u.Software.OS.Agrees(has) {
		return work.Copy{}, fmt.Errorf("it needs %v, and the machine's image is of %v", u.Software.OS, has)
	}
	now, was := p.folder(at).installed, p.folder(at).Copy
	now.Copy, now.Health, now.Here = p.record(u), u.Software.Health, true
	// Until it is as planned, it may still listen at the old ports and dial those that it knew.
	now.Copy.Prints, now.Copy.Uses = nil, slices.Compact(slices.Sorted(slices.Values(slices.Concat(u.Uses, was.Uses))))
	for _, port := range was.Ports {
		if !slices.ContainsFunc(u.Ports, func(own work.Port) bool { return own.Protocol == port.Protocol && own.Target == port.Target }) {
			now.Copy.Ports = append(slices.Clip(now.Copy.Ports), port)
		}
	}
	if err := p.write(ctx, at, now, u.Software.Folders...); err != nil {
		return work.Copy{}, err
	}
	if err := errors.Join(p.shut(ctx, at, now.Copy.Ports, u.Software.Dials), p.upload(ctx, at, u)); err != nil {
		return work.Copy{}, err
	}
	// The old stop script knows the old settings, so only one that has failed is replaced this early.
	failed := p.folder(at).progress(model.Stop) == work.Failed
	if err := p.keepReady(ctx, u, func(o work.Operation) bool { return o.Name == model.Delete || o.Name == model.Stop && failed }); err != nil {
		return work.Copy{}, err
	}
	return p.judge(ctx, at)
}

// record is the copy of a unit. Once it has kept data it does so until that is deleted, whatever the spec says now.
func (p *Platform) record(u *work.Unit) work.Copy {
	c := work.CopyOf(u, u.InPlace(), u.Machine)
	if kept := p.folder(placeOf(c)).Copy.Volumes; len(kept) > 0 {
		c.Volumes = kept
	}
	return c
}

// write replaces the record of a copy, and makes some folders.
func (p *Platform) write(ctx context.Context, at place, record installed, folders ...string) error {
	const script = `mkdir -p "$1/runs" "$1/files"; cd "$1"
new=$(mktemp installed.XXXXXX); trap 'rm -f "$new"' EXIT
cat >"$new"
[ $(($(wc -c <"$new"))) = "$2" ] || fail 'the record was cut short'
sync "$new"; mv "$new" installed
shift 2; umask 022
[ $# = 0 ] || mkdir -p -- "$@"`
	text := keep.JSON(record)
	if _, err := p.sh(ctx, at, strings.NewReader(text), script, append([]string{strconv.Itoa(len(text))}, folders...)...); err != nil {
		return err
	}
	return p.read(ctx, at)
}

func systemPorts(ports []work.Port) (list []system.Port) {
	for _, port := range ports {
		list = append(list, system.Port{Protocol: port.Protocol, Number: port.Target})
	}
	slices.SortFunc(list, func(a, b system.Port) int { return strings.Compare(a.String(), b.String()) })
	return slices.Compact(list)
}

// shut closes a copy's private ports, and leads its own and those that it dials through the tunnels. The key does not
// start with the deployment's id, so that the ports of software that stays for its data stay closed too.
func (p *Platform) shut(ctx context.Context, at place, ports, dials []work.Port) error {
	m, err := p.members.find(at.machine)
	if err != nil {
		return err
	}
	private := slices.DeleteFunc(slices.Clone(ports), func(port work.Port) bool { return port.Public })
	return system.Lead(ctx, m.Host, "software-"+p.setup.Deployment.ID+"-"+at.copy, systemPorts(private), systemPorts(slices.Concat(ports, dials)))
}

// upload replaces a copy's artifacts if they have changed. Otherwise what its scripts have left among them stays.
func (p *Platform) upload(ctx context.Context, at place, u *work.Unit) error {
	var uploads []*keep.Upload
	files := "files"
	for _, name := range slices.Sorted(maps.Keys(u.Software.Artifacts)) {
		content := u.Software.Artifacts[name]
		upload := &keep.Upload{Name: name, Content: content.Text, Mode: 0o644}
		if content.File != "" {
			upload = &keep.Upload{Name: name, File: p.setup.Path(content.File), Digest: content.Digest}
		}
		uploads, files = append(uploads, upload), work.Content{Digest: files + content.Print(), Text: name}.Print()
	}
	now := p.folder(at).installed
	if now.Files == files {
		return nil
	}
	m, err := p.members.find(at.machine)
	if err == nil && len(uploads) > 0 {
		if err = p.awaitScript(ctx, at); err == nil {
			err = keep.Put(ctx, m.Host, p.path(m, at.copy), work.Copy{ID: at.copy}, uploads, false)
		}
	}
	if now.Files = files; err != nil {
		return err
	}
	return p.write(ctx, at, now)
}

// Await waits until software is healthy, leaves its machines ready to take it down, and records that it is as planned.
func (p *Platform) Await(ctx context.Context, u *work.Unit) (work.Copy, error) {
	at := place{u.Machine, u.InPlace()}
	if err := p.keepReady(ctx, u, work.Operation.Undoes); err != nil {
		return work.Copy{}, err
	}
	if err := p.prune(ctx, at, u); err != nil {
		return work.Copy{}, err
	}
	was := p.folder(at).installed
	now := installed{Copy: p.record(u), Health: u.Software.Health, Files: was.Files, Here: true, WasUp: true}
	c, err := p.awaitHealth(ctx, at, now)
	if err != nil && was.Copy.Prints == nil && ctx.Err() == nil {
		was.Copy.Prints = work.Prints{work.Unwell: "yes"}
		return c, errors.Join(err, p.write(ctx, at, was))
	} else if err != nil {
		return c, err
	}
	if !slices.Equal(was.Copy.Ports, u.Ports) {
		if err := p.shut(ctx, at, u.Ports, u.Software.Dials); err != nil {
			return c, err
		}
	}
	p.know(func(*work.Facts) { delete(p.halted, at) })
	return c, p.write(ctx, at, now)
}

// prune forgets the operations whose scripts the unit no longer has.
func (p *Platform) prune(ctx context.Context, at place, u *work.Unit) error {
	return p.forget(ctx, at, func(o work.Operation) bool {
		_, has := u.Software.Scripts[o.Name]
		for _, link := range u.Software.Links {
			if link.Name == o.Link && link.Target == o.Target {
				_, has = link.Scripts[o.Name]
			}
		}
		return !has && o.Name != model.Create
	})
}

func (p *Platform) forget(ctx context.Context, at place, gone func(work.Operation) bool) error {
	var keys []string
	for o := range p.folder(at).entries {
		if gone(o) {
			keys = append(keys, key(o))
		}
	}
	if len(keys) == 0 {
		return nil
	}
	if _, err := p.sh(ctx, at, nil, `cd "$1/runs"; shift; for run; do rm -f "$run/entry"; erase "$run"; done`, keys...); err != nil {
		return err
	}
	return p.read(ctx, at)
}

// Unlink forgets a link of a copy, on both its machines.
func (p *Platform) Unlink(ctx context.Context, id string, tie work.Tie) error {
	for _, at := range p.places(func(at place, _ *folder) bool { return at.copy == id }) {
		err := p.forget(ctx, at, func(o work.Operation) bool { return o.Tie == tie })
		if f := p.folder(at); err == nil && !f.Here && len(f.entries)+len(f.Copy.Volumes) == 0 {
			err = p.erase(ctx, at)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *Platform) awaitHealth(ctx context.Context, at place, record installed) (work.Copy, error) {
	c, started := record.Copy, p.folder(at).progress(model.Start) != ""
	p.know(func(f *work.Facts) { c.Phase, c.Address = work.Healthy, f.Systems[at.machine].Address })
	err := wait.For(ctx, p.setup.Deploy.Patience, "it to be healthy", func(ctx context.Context) error {
		fault, err := p.check(ctx, c, record.Health, started)
		if fault != "" {
			return errors.New(fault)
		}
		return err
	})
	if err != nil && started && ctx.Err() == nil {
		err = fmt.Errorf("%w%s", err, p.lastWords(ctx, at, work.Operation{Name: model.Start}))
	}
	return c, err
}

// resume starts software again with the script that its machine has.
func (p *Platform) resume(ctx context.Context, at place) (work.Copy, error) {
	if f := p.folder(at); !f.WasUp || f.progress(model.Delete) != "" && f.progress(model.Delete) != work.Waiting {
		return f.Copy, errors.New("it is not wholly installed")
	}
	if err := p.RunKept(ctx, at.machine, at.copy, work.Operation{Name: model.Start}); err != nil {
		return work.Copy{}, err
	}
	return p.awaitHealth(ctx, at, p.folder(at).installed)
}

// Revive starts the software that was stopped to be configured, and that a failure has left so. It tells of each instance.
func (p *Platform) Revive(ctx context.Context, tell func(instance string, err error)) {
	_ = wait.Each(p.places(func(at place, f *folder) bool { return p.halted[at] && f.progress(model.Start) == work.Waiting }), func(at place) error {
		_, err := p.resume(ctx, at)
		tell(p.folder(at).Copy.Instance, err)
		return nil
	})
}

// Stop implements platform.Runner.
func (p *Platform) Stop(ctx context.Context, c work.Copy) error {
	if !c.Software {
		return p.Platform.Stop(ctx, c)
	}
	return p.RunKept(ctx, c.Machine, c.ID, work.Operation{Name: model.Stop})
}

// Remove implements platform.Runner. The plan has run the scripts that take software down. What keeps data stays installed.
func (p *Platform) Remove(ctx context.Context, c work.Copy) error {
	if !c.Software {
		return p.Platform.Remove(ctx, c)
	}
	now := p.folder(placeOf(c)).installed
	if now.Here, now.Copy.Prints = false, nil; len(now.Copy.Volumes) > 0 {
		return p.write(ctx, placeOf(c), now)
	}
	return p.erase(ctx, placeOf(c))
}

// DeleteData implements platform.Keeper. Of software that stays, it only forgets that there is any.
func (p *Platform) DeleteData(ctx context.Context, machine string, v work.Volume) error {
	if !v.Software {
		return p.Platform.DeleteData(ctx, machine, v)
	}
	at := place{machine, v.Name}
	if now := p.folder(at).installed; now.Here {
		now.Copy.Volumes = nil
		return p.write(ctx, at, now)
	}
	if err := p.RunKept(ctx, machine, at.copy, work.Operation{Name: model.Delete}); err != nil {
		return err
	}
	if err := p.erase(ctx, at); err != nil {
		return err
	}
	if v, err := p.members.look(ctx, machine); err != nil || v.Meshes[p.setup.Deployment.ID].Inner.IsValid() {
		return err
	}
	return p.tidy(ctx, machine)
}

// erase removes a copy's folder, and opens its ports.
func (p *Platform) erase(ctx context.Context, at place) error {
	if err := p.awaitScript(ctx, at); err != nil {
		return err
	}
	if p.folder(at).Copy.Software {
		if err := p.shut(ctx, at, nil, nil); err != nil {
			return err
		}
	}
	if _, err := p.sh(ctx, at, nil, `erase "$1/runs" "$1"`); err != nil {
		return err
	}
	return p.read(ctx, at)
}
