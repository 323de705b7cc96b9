//go:build e2e

package lab

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"consolas/deploy/host"
)

func TestE2EHostsLab(t *testing.T) {
	l := New(t)
	start := time.Now()
	hosts := l.Hosts(HostOptions{}, HostOptions{Network: "far", User: "admin", NoDocker: true})
	t.Log("two hosts booted in", time.Since(start))
	near, far := hosts[0], hosts[1]
	for _, h := range hosts {
		out, err := host.Output(t.Context(), h.Member().Host, "echo $(id -un) $(hostname)")
		l.must(err)
		contains(t, out, "root "+h.Name)
	}
	if reaches(far.Private.String()+":22") || !reaches(far.Public.String()+":22") {
		t.Error("a host behind NAT must answer at its public address alone")
	}

	near.Run(`docker run -d --restart always -p 80:8080 "$1"`, l.Standin(StandinOptions{Version: "2"}))
	url := "http://" + near.Public.String()
	contains(t, fetch(l, url), `"version":"2"`)
	contains(t, far.Run(`bash -c 'exec 3<>/dev/tcp/$0/80; printf "GET / HTTP/1.0\r\n\r\n" >&3; cat <&3' "$1"`, near.Public.String()), `"client":"`+far.Public.String())

	caller := l.Call(CallOptions{URL: url, Timeout: 10 * time.Second})
	l.Eventually("twenty calls", func() error { return unless(caller.Report().Calls >= 20, caller.Report()) })
	if r := caller.Report(); r.Failed > 0 || !strings.Contains(r.Last, Outside.String()) {
		t.Errorf("%v, and the last answer was %s", r, r.Last)
	}
	near.Reboot()
	contains(t, fetch(l, url), `"version":"2"`)
	if r := caller.Stop(); r.Failed == 0 {
		t.Errorf("through a reboot, %v", r)
	}

	far.Run(`! command -v docker; apt-get update; apt-get -y install docker.io; service docker start`)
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

func dial(address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 500*time.Millisecond)
	defer cancel()
	return DialOutside(ctx, "tcp", address)
}

func reaches(address string) bool {
	conn, err := dial(address)
	return err == nil && conn.Close() == nil
}
