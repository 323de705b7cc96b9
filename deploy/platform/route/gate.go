package route

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"consolas/deploy/proxy"
	"consolas/deploy/work"
)

const (
	haproxyFile = "haproxy.cfg"
	dockerDNS   = "127.0.0.11:53"
	loadTime    = 5 * time.Second // for a new process to find its copies
)

// serveGate makes one gate's HAProxy lead to just its copies.
func (f *front) serveGate(ctx context.Context, s work.Served) error {
	s.Gate.Backends = nil
	role, image, want := s.Gate.Name, f.setup.Deploy.ProxyImage, proxy.Backends(s)
	h := proxy.HAProxy{Gate: s.Gate, Nameserver: dockerDNS, Self: f.alias(role)}
	id, old := f.current(role, image)
	err := f.once(id, fmt.Sprintf("%#v %v", s.Gate, want), func() (string, error) {
		if id != "" {
			return id, f.inShell(ctx, id, func(sh *shell) error { return f.change(ctx, sh, h, want) })
		}
		h.Slots = proxy.Assign(nil, want)
		if err := f.write(ctx, role, haproxyFile, h.Config()); err != nil {
			return "", err
		}
		p := recipe{
			role: role, image: image, user: "99:99", signal: "SIGUSR1",
			argv: []string{"haproxy", "-W", "-db", "-f", configFolder + "/" + haproxyFile},
		}
		if s.Gate.Domain == "" {
			p.ports = map[int]int{s.Gate.Port: proxy.ListenPort}
		}
		return f.launch(ctx, p, old, func(sh *shell) error { return awaitLoad(ctx, sh, h) })
	})
	if err != nil || id == "" {
		return err
	}
	return f.retireAll(ctx, old)
}

// change brings a running HAProxy to new copies and settings. The file changes just before the process does,
// so that a restart never leads to a copy that has failed its trial, or has gone.
func (f *front) change(ctx context.Context, sh *shell, h proxy.HAProxy, want []proxy.Backend) error {
	now, err := awaitState(ctx, sh, "")
	if err != nil {
		return err
	}
	serving := now.Serving()
	h.Slots = proxy.Assign(serving, want)
	var added []int
	var try, undo, admit, free []string
	for i, b := range h.Slots {
		switch {
		case b.Name != "" && !slices.Contains(serving, b):
			added, try, undo, admit = append(added, i), append(try, h.Try(i)), append(undo, h.Free(i)), append(admit, h.Admit(i))
		case b.Name == "" && i < len(now.Slots) && now.Slots[i].Name != "":
			free = append(free, h.Free(i))
		}
	}
	if h.Settings() != now.Settings {
		return f.reload(ctx, sh, h, added)
	}
	if len(added) > 0 {
		if _, err := sh.tell(try...); err != nil {
			return err
		}
		if err := f.awaitHealth(ctx, sh, h, added); err != nil {
			_, _ = sh.tell(undo...) // or else the next Serve does
			return err
		}
	}
	if err := f.write(ctx, h.Gate.Name, haproxyFile, h.Config()); err != nil {
		return err
	}
	if now, err = sh.state(append(admit, free...)...); err == nil && !slices.Equal(now.Serving(), h.Slots) {
		return errors.New("HAProxy did not take the change of its copies")
	}
	return err
}

// reload starts a new process beside the old. The added copies have no trial, since only the new settings may suit them.
func (f *front) reload(ctx context.Context, sh *shell, h proxy.HAProxy, added []int) error {
	if err := f.write(ctx, h.Gate.Name, haproxyFile, h.Config()); err != nil {
		return err
	}
	if _, err := sh.run("kill -USR2 1"); err != nil {
		return err
	}
	if err := awaitLoad(ctx, sh, h); err != nil {
		return err
	}
	return f.awaitHealth(ctx, sh, h, added)
}

// awaitState waits for HAProxy to answer, and to have these settings unless they are empty.
func awaitState(ctx context.Context, sh *shell, settings string) (proxy.State, error) {
	var state proxy.State
	var answer string
	done, err := poll(ctx, startTime, func() (done bool, err error) {
		answer, err = sh.tell(proxy.AskState)
		state, _ = proxy.ParseState(answer) // it may not listen yet
		return state.Settings != "" && (settings == "" || settings == state.Settings), err
	})
	if err == nil && !done {
		err = fmt.Errorf("HAProxy has not loaded its configuration after %v: it says %.100q", startTime, answer)
	}
	return state, err
}

// awaitLoad waits for a new process, and briefly for its copies' addresses. One that is down is no reason to keep a gate shut.
func awaitLoad(ctx context.Context, sh *shell, h proxy.HAProxy) error {
	if _, err := awaitState(ctx, sh, h.Settings()); err != nil {
		return err
	}
	_, err := poll(ctx, loadTime, func() (bool, error) {
		state, err := awaitState(ctx, sh, h.Settings())
		return !slices.ContainsFunc(state.Slots, func(s proxy.Slot) bool { return s.Name != "" && !s.Found }), err
	})
	return err
}

// awaitHealth waits until the copies in some slots pass their check.
func (f *front) awaitHealth(ctx context.Context, sh *shell, h proxy.HAProxy, slots []int) error {
	var why string
	done, err := poll(ctx, f.setup.Deploy.Patience, func() (bool, error) {
		state, err := awaitState(ctx, sh, h.Settings())
		if err != nil {
			return false, err
		}
		for _, i := range slots {
			switch b := h.Slots[i]; {
			case state.Slots[i].Passes:
				continue
			case !state.Slots[i].Found:
				why = fmt.Sprintf("the proxy finds no address for %s", b.Name)
			case h.Gate.Path != "":
				why = fmt.Sprintf("%s gives the proxy no good answer for %q at port %d", b.Name, h.Gate.Path, b.Port)
			default:
				why = fmt.Sprintf("%s takes no connection from the proxy at port %d", b.Name, b.Port)
			}
			return false, nil
		}
		return true, nil
	})
	if err == nil && !done {
		return fmt.Errorf("after %v, %s", f.setup.Deploy.Patience, why)
	}
	return err
}
