package gate

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"consolas/deploy/platform/wait"
	"consolas/deploy/proxy"
	"consolas/deploy/work"
)

// Where a proxy's container has its configuration.
const (
	ConfigFolder = "/etc/consolas"
	HAProxyFile  = "haproxy.cfg"
)

const (
	startTime = time.Minute     // for a proxy to start or reload
	loadTime  = 5 * time.Second // for a new process to find its copies
	// lull is how long a closing gate must have had no request before its idle connections are cut.
	lull = time.Second
)

// Change is what changing one gate needs.
type Change struct {
	Write    func(config string) error // replaces HAProxyFile
	Patience time.Duration             // for a new copy to pass the gate's check
}

// Apply brings a running HAProxy to new copies and settings. The file changes just before the process does,
// so that a restart never leads to a copy that has failed its trial, or has gone.
func (f Change) Apply(ctx context.Context, sh *Shell, h proxy.HAProxy, want []proxy.Backend) error {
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
	if err := f.Write(h.Config()); err != nil {
		return err
	}
	if now, err = sh.state(append(admit, free...)...); err == nil && !slices.Equal(now.Serving(), h.Slots) {
		return errors.New("HAProxy did not take the change of its copies")
	}
	return err
}

// reload starts a new process beside the old. The added copies have no trial, since only the new settings may suit them.
func (f Change) reload(ctx context.Context, sh *Shell, h proxy.HAProxy, added []int) error {
	if err := f.Write(h.Config()); err != nil {
		return err
	}
	if _, err := sh.Run("kill -USR2 1"); err != nil {
		return err
	}
	if err := AwaitLoad(ctx, sh, h); err != nil {
		return err
	}
	return f.awaitHealth(ctx, sh, h, added)
}

// awaitState waits for HAProxy to answer, and to have these settings unless they are empty.
func awaitState(ctx context.Context, sh *Shell, settings string) (proxy.State, error) {
	var state proxy.State
	var answer string
	done, err := wait.Poll(ctx, startTime, func() (done bool, err error) {
		answer, err = sh.tell(proxy.AskState)
		state, _ = proxy.ParseState(answer) // it may not listen yet
		return state.Settings != "" && (settings == "" || settings == state.Settings), err
	})
	if err == nil && !done {
		err = fmt.Errorf("HAProxy has not loaded its configuration after %v: it says %.100q", startTime, answer)
	}
	return state, err
}

// AwaitLoad waits for a new process, and briefly for its copies' addresses. One that is down is no reason to keep a gate shut.
func AwaitLoad(ctx context.Context, sh *Shell, h proxy.HAProxy) error {
	if _, err := awaitState(ctx, sh, h.Settings()); err != nil {
		return err
	}
	_, err := wait.Poll(ctx, loadTime, func() (bool, error) {
		state, err := awaitState(ctx, sh, h.Settings())
		return !slices.ContainsFunc(state.Slots, func(s proxy.Slot) bool { return s.Name != "" && !s.Found }), err
	})
	return err
}

// awaitHealth waits until the copies in some slots pass their check.
func (f Change) awaitHealth(ctx context.Context, sh *Shell, h proxy.HAProxy, slots []int) error {
	var why string
	done, err := wait.Poll(ctx, f.Patience, func() (bool, error) {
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
		return fmt.Errorf("after %v, %s", f.Patience, why)
	}
	return err
}

// Ask takes the gate from HAProxy's file, and its copies from the process. It reports whether the two agree.
func (s *Shell) Ask() (served work.Served, agree bool, err error) {
	line, err := s.Run("head -n 1 " + ConfigFolder + "/" + HAProxyFile)
	if err != nil {
		return served, false, err
	}
	h, err := proxy.ReadHAProxy(line)
	if err != nil {
		return served, false, err
	}
	state, err := s.state()
	if err != nil {
		return served, false, err
	}
	agree = state.Settings == h.Settings() && slices.EqualFunc(state.Slots, h.Slots, func(s proxy.Slot, b proxy.Backend) bool {
		return s.Backend == b && !s.Trial
	})
	h.Slots = state.Serving()
	return h.Served(), agree, nil
}

// AwaitNone waits until HAProxy has no connection to an IPv4 address, or the time is over.
func AwaitNone(ctx context.Context, sh *Shell, ip netip.Addr, limit time.Duration) error {
	peer := fmt.Sprintf("%08X", binary.LittleEndian.Uint32(ip.AsSlice()))
	_, err := wait.Poll(ctx, limit, func() (bool, error) {
		peers, err := sh.Peers()
		return !slices.Contains(peers, peer), err
	})
	return err
}

// Retire calls stop, which begins HAProxy's graceful end, and waits for a lull, since HAProxy would wait for idle
// clients too. It fails if HAProxy ends first.
func Retire(ctx context.Context, sh *Shell, limit time.Duration, stop func()) error {
	if _, err := sh.tell(proxy.Last); err != nil {
		return err
	}
	stop()
	busy := time.Now()
	_, err := wait.Poll(ctx, limit, func() (bool, error) {
		peers, err := sh.Peers()
		if len(peers) > 0 {
			busy = time.Now()
		}
		return time.Since(busy) >= lull, err
	})
	return err
}
