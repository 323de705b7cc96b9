//go:build e2e

package lab

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"time"

	"consolas/deploy/cloud"
	"consolas/deploy/cloud/cloudtest"
	"consolas/deploy/host"
)

func TestE2EHostsLab(t *testing.T) {
	l := New(t)
	hosts := l.Hosts(HostOptions{}, HostOptions{Network: "far", User: "admin", NoDocker: true})
	near, far := hosts[0], hosts[1]
	for _, h := range hosts {
		out, err := host.Output(t.Context(), h.Member().Host, "echo $(id -un) $(hostname)")
		l.must(err)
		contains(t, out, "root "+h.Name)
	}
	if reaches(far.Private.String() + ":22") {
		t.Error("a host behind NAT must answer at its public address alone")
	}

	near.Run(`docker run -d --restart always -p 80:8080 "$1"`, l.Standin(StandinOptions{Version: "2"}))
	url := "http://" + near.Public.String()
	contains(t, fetch(l, url), `"version":"2"`)
	contains(t, far.Run(`bash -c 'exec 3<>/dev/tcp/$0/80; printf "GET / HTTP/1.0\r\n\r\n" >&3; cat <&3' "$1"`, near.Public.String()), `"client":"`+far.Public.String())

	caller := l.Call(CallOptions{URL: url, Timeout: 5 * time.Second})
	l.Eventually("twenty calls", func() error { return unless(caller.Report().Calls >= 20, caller.Report()) })
	if r := caller.Report(); r.Failed > 0 || !strings.Contains(r.Last, Outside.String()) {
		t.Errorf("%v, and the last answer was %s", r, r.Last)
	}
	near.Kill()
	l.Eventually("a failed call", func() error { return unless(caller.Report().Failed > 0, caller.Report()) })
	near.Reboot()
	contains(t, fetch(l, url), `"version":"2"`)
	caller.Stop()

	far.Run(`test ! -e /usr/bin/docker; apt-get update; apt-get -y install docker.io cron; service docker start; pgrep -x cron`)
	private := l.Standin(StandinOptions{Private: true})
	far.Reboot()
	if _, err := far.Try(`docker pull "$1"`, private); err == nil {
		t.Error("the private registry wants no password")
	}
	far.Run(`echo "$3" | docker login -u "$2" --password-stdin "$1"; docker pull "$4"`, PrivateRegistry, RegistryUser, RegistryPassword, private)
	far.ChangeHostKey()
	if _, err := host.Output(t.Context(), far.Member().Host, "true"); err == nil {
		t.Error("the host key has not changed")
	}

	contains(t, near.Run(`docker run --rm "$1" sh -c 'id -u; haproxy -v'`, l.HAProxy()), "99\nHAProxy")
	contains(t, near.Run(`docker run --rm "$1" caddy version`, l.Caddy()), "2.6")
	near.Run(`docker run -d -p 6379:6379 "$1"; docker run -d --name db -e POSTGRES_PASSWORD=secret -e POSTGRES_DB=shop "$2"`, l.Redis(), l.Postgres())
	contains(t, fetch(l, url+"/redis?do=INCRBY+hits+41&at="+near.Private.String()+":6379"), "41")
	l.Eventually("PostgreSQL", func() error {
		_, err := near.Try(`docker exec db sh -c 'psql "host=$(hostname) user=postgres password=secret dbname=shop" -c "select 1"' || { docker logs db; false; }`)
		return err
	})
}

func TestE2EHostsLabCallerNeverRetries(t *testing.T) {
	listener, err := net.Listen("tcp", Operator.String()+":0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	var seen sync.Map
	go http.Serve(listener, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { //nolint:errcheck // it ends with the listener
		if _, reused := seen.LoadOrStore(r.RemoteAddr, true); reused {
			panic(http.ErrAbortHandler)
		}
	}))
	l := New(t)
	caller := l.Call(CallOptions{URL: "http://name.test", Address: listener.Addr().String})
	l.Eventually("a failed call", func() error { return unless(caller.Report().Failed > 0, caller.Report()) })
	contains(t, caller.Stop().String(), "keep-alive true")
}

func TestE2ECloudsLab(t *testing.T) {
	l := New(t)
	b := l.Backing(BackingOptions{NoDocker: true})
	ssh := []cloud.Rule{{Protocol: "tcp", Port: 22, From: netip.PrefixFrom(Outside, 32)}}
	boot := func(machine, network, private string) (*Host, netip.Addr) {
		prefix, public := netip.MustParsePrefix(private), b.Address()
		l.must(b.Boot(cloudtest.Boot{Machine: machine, Network: network, Private: prefix, UserData: []byte("#!/bin/sh\necho hello from $(hostname)")}))
		l.must(b.Lead(public, machine, prefix.Addr()))
		l.Eventually("user data", func() error {
			return unless(strings.Contains(b.Console(machine), "hello from "+machine), b.Console(machine))
		})
		return b.At(public), public
	}
	one, public := boot("one", "a", "172.31.0.5/20")
	two, _ := boot("two", "a", "172.31.16.5/20")
	_, far := boot("three", "b", "172.31.0.5/20")
	one.Run(`bash -c ': </dev/tcp/172.31.16.5/22'`)

	if reaches(public.String() + ":22") {
		t.Error("a machine must admit nothing at first")
	}
	l.must(b.Admit("one", ssh))
	l.must(b.Admit("three", []cloud.Rule{{Protocol: "tcp", Port: 22, From: netip.PrefixFrom(public, 32)}}))
	one.Run(`timeout 60 bash -c ': </dev/tcp/$0/22' "$1"`, far.String())
	if reaches(far.String() + ":22") {
		t.Error("a rule admits more than its prefix")
	}

	conn, err := DialOutside(t.Context(), "tcp", public.String()+":22")
	l.must(err)
	defer conn.Close()
	l.must(b.Lead(public, "two", two.Private))
	l.must(conn.SetDeadline(time.Now().Add(patience)))
	fmt.Fprintln(conn, "nonsense")
	said, _ := io.ReadAll(conn)
	contains(t, string(said), "Invalid SSH identification")
	l.must(b.Admit("two", ssh))
	two.Cut()
	if reaches(public.String()+":22") || !b.Running("two") {
		t.Error("a machine that is cut off must run, and not answer")
	}
	two.Mend()
	l.Eventually("two to answer", func() error { return unless(reaches(public.String()+":22"), "no answer") })

	l.must(b.Plug("data", 1, "one", "/dev/disk/by-id/data"))
	one.Run(`mkfs.ext4 -q /dev/disk/by-id/data; mount /dev/disk/by-id/data /mnt; echo kept >/mnt/file; sync -f /mnt`)
	l.must(b.Unplug("data"))
	l.must(b.Plug("data", 1, "two", "/dev/vdb"))
	contains(t, two.Run(`mount /dev/vdb /mnt; cat /mnt/file`), "kept")

	one.Kill()
	l.must(b.Halt("three"))
	if b.Running("one") || b.Peak() != 3 || len(b.Machines()) != 2 {
		t.Errorf("one runs: %t; peak %d; machines %v", b.Running("one"), b.Peak(), b.Machines())
	}
}

func contains(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("%q lacks %q", got, want)
	}
}

func unless[T any](ok bool, seen T) error {
	if ok {
		return nil
	}
	return fmt.Errorf("saw %v", seen)
}

func fetch(l *Lab, url string) (body string) {
	l.t.Helper()
	l.Eventually(url, func() (err error) {
		body, err = callOnce(&http.Client{Timeout: 5 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}, url)
		return err
	})
	return body
}

func reaches(address string) bool {
	ctx, cancel := context.WithTimeout(context.Background(), 500*time.Millisecond)
	defer cancel()
	conn, err := DialOutside(ctx, "tcp", address)
	return err == nil && conn.Close() == nil
}
