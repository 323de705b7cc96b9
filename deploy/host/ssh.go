package host

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"
)

// Endpoint says how to reach a machine over SSH.
type Endpoint struct {
	Address    string // [user@]host[:port], where the host may be an alias of the configuration
	HostKey    string // the machine's public key or its SHA256 fingerprint; if empty, known_hosts decides
	ConfigFile string // if empty, ~/.ssh/config and the system's
}

// Remote is a Host that is reached over SSH.
type Remote struct {
	options  *options
	user     string
	login    string // the ssh command that reaches the machine
	patience time.Duration
	pin      *trust
	jump     *Remote
	pool     *pool

	endings sync.RWMutex // held for reading while a cancelled command is being ended
	closing sync.Once
	route   route // of a jump host
	users   int   // of a jump host, guarded by jumps
}

// SSH reads the configuration for a machine. It does not connect yet.
func SSH(e Endpoint) (*Remote, error) {
	jumps.Lock()
	defer jumps.Unlock()
	return newRemote(e, "", 0)
}

// newRemote takes the jump hosts from via, or else from the configuration.
func newRemote(e Endpoint, via string, depth int) (*Remote, error) {
	o, err := parseAddress(e.Address)
	if err != nil {
		return nil, err
	}
	r := &Remote{options: o, login: loginCommand(o, e.ConfigFile, via), patience: connectTime}
	o.set("proxyjump", via)
	if err := o.load(e.ConfigFile); err != nil {
		return nil, err
	}
	r.user = o.user()
	if port, err := strconv.ParseUint(o.port(), 10, 16); err != nil || port == 0 {
		return nil, fmt.Errorf("the SSH port of %s is %q, which is no number from 1 to 65535", r, o.port())
	}
	if text := o.word("connecttimeout"); text != "" && text != "none" && text != "0" {
		if unicode.IsDigit(rune(text[len(text)-1])) {
			text += "s"
		}
		if r.patience, err = time.ParseDuration(strings.ToLower(text)); err != nil {
			return nil, fmt.Errorf("the ConnectTimeout of %s: %w", r, err)
		}
	}
	if e.HostKey != "" {
		if r.pin, err = pinned(r.String(), e.HostKey); err != nil {
			return nil, err
		}
	}
	if chain := o.word("proxyjump"); chain != "" && chain != "none" {
		if r.jump, err = jumpHost(route{home(), e.ConfigFile, o.expand(chain)}, depth+1); err != nil {
			return nil, err
		}
	}
	r.pool = newPool(r.connect)
	return r, nil
}

func parseAddress(address string) (*options, error) {
	o := &options{values: map[string][]string{}}
	rest := strings.TrimPrefix(strings.TrimSpace(address), "ssh://")
	// Names reach the shell through ProxyCommand, so they may hold nothing that it would act on.
	odd := strings.ContainsFunc(rest, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("@:.-_+%[]", r)
	})
	if at := strings.LastIndexByte(rest, '@'); at >= 0 {
		odd = odd || at == 0 || rest[0] == '-'
		o.set("user", rest[:at])
		rest = rest[at+1:]
	}
	o.alias = strings.Trim(rest, "[]")
	if name, port, err := net.SplitHostPort(rest); err == nil {
		o.alias = name
		o.set("port", port)
	}
	if odd || o.alias == "" || o.alias[0] == '-' {
		return nil, fmt.Errorf("%q is no SSH address: write [user@]host[:port]", address)
	}
	return o, nil
}

func loginCommand(o *options, configFile, via string) string {
	command := []string{"ssh"}
	for _, flag := range [][2]string{{"-F", configFile}, {"-J", via}, {"-p", o.first("port")}, {"-l", o.first("user")}} {
		if flag[1] != "" {
			command = append(command, flag[0], Quote(flag[1]))
		}
	}
	return strings.Join(append(command, Quote(o.alias)), " ")
}

// route names a jump host by the hops that end at it.
type route struct{ home, configFile, chain string }

// jumps lets all machines behind one jump host share a connection to it.
var jumps struct {
	sync.Mutex
	open map[route]*Remote
}

func jumpHost(to route, depth int) (*Remote, error) {
	if depth > 16 {
		return nil, fmt.Errorf("ProxyJump leads in a circle through %s", to.chain)
	}
	r := jumps.open[to]
	if r == nil {
		comma := strings.LastIndexByte(to.chain, ',')
		var err error
		if r, err = newRemote(Endpoint{Address: to.chain[comma+1:], ConfigFile: to.configFile}, to.chain[:max(0, comma)], depth); err != nil {
			return nil, err
		}
		if jumps.open == nil {
			jumps.open = map[route]*Remote{}
		}
		r.route, jumps.open[to] = to, r
	}
	r.users++
	return r, nil
}

// String gives the machine's name as the operator wrote it.
func (r *Remote) String() string { return r.options.alias }

func (r *Remote) address() string { return net.JoinHostPort(r.options.hostname(), r.options.port()) }

// Address gives the IP address at which the machine is reached. It connects only if that is not written out.
func (r *Remote) Address(ctx context.Context) (netip.Addr, error) {
	if addr, err := netip.ParseAddr(r.options.hostname()); err == nil {
		return addr.Unmap(), nil
	}
	c, err := r.pool.take(ctx, false)
	if err != nil {
		return netip.Addr{}, err
	}
	if peer, ok := c.client.RemoteAddr().(*net.TCPAddr); ok {
		return peer.AddrPort().Addr().Unmap(), nil
	}
	// Behind a proxy the name may mean nothing here, so the machine is asked.
	var out strings.Builder
	if err := r.run(ctx, Command{Script: `set -- $SSH_CONNECTION; printf %s "$3"`, Stdout: &out}, false); err != nil {
		return netip.Addr{}, err
	}
	addr, err := netip.ParseAddr(out.String())
	if err != nil {
		return netip.Addr{}, errors.New(r.String() + " does not tell its address: give its IP address as HostName")
	}
	return addr.Unmap(), nil
}

// Folder implements Host.
func (r *Remote) Folder() string { return "/var/lib/consolas" }

// Close ends all connections, once the commands that were cancelled have been told to end.
func (r *Remote) Close() error {
	r.closing.Do(func() {
		r.endings.Lock()
		r.pool.close()
		r.endings.Unlock()
		jumps.Lock()
		defer jumps.Unlock()
		for hop := r.jump; hop != nil; hop = hop.jump {
			if hop.users--; hop.users > 0 {
				break
			}
			delete(jumps.open, hop.route)
			hop.pool.close()
		}
	})
	return nil
}
