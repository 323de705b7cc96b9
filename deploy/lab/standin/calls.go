package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"time"
)

const timeout = 30 * time.Second

// dialFirst is as naive as a client can be: it tries the first address of a fresh look-up, once.
func dialFirst(ctx context.Context, _, address string) (net.Conn, error) {
	name, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	found, err := net.DefaultResolver.LookupIP(ctx, "ip4", name)
	if err != nil {
		return nil, err
	}
	return net.DialTimeout("tcp", net.JoinHostPort(found[0].String(), port), timeout)
}

// get never reuses a connection, so net/http never retries.
func get(target string) ([]byte, error) {
	client := http.Client{Timeout: timeout, Transport: &http.Transport{DialContext: dialFirst, DisableKeepAlives: true}}
	reply, err := client.Get("http://" + target)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if reply.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %s: %s", target, reply.Status, body)
	}
	return body, err
}

func call(r *http.Request) ([]byte, error) {
	targets := r.URL.Query()["to"]
	if targets == nil {
		targets = configuredTargets()
	}
	calls := map[string]json.RawMessage{}
	for _, target := range targets {
		body, err := get(target)
		if err == nil && !json.Valid(body) {
			body, err = json.Marshal(string(body))
		}
		if err != nil {
			return nil, err
		}
		calls[target] = body
	}
	return describe(r, calls)
}

func configuredTargets() []string {
	var targets []string
	for name, value := range environment() {
		if name == "STANDIN_CALL" || strings.HasPrefix(name, "CONSOLAS_LINK_") && strings.HasSuffix(name, "_ADDR") {
			targets = append(targets, strings.Fields(strings.ReplaceAll(value, ",", " "))...)
		}
	}
	return targets
}

// redis sends one command, and gives a reply of one line.
func redis(r *http.Request) ([]byte, error) {
	conn, err := dialFirst(r.Context(), "tcp", cmp.Or(r.FormValue("at"), os.Getenv("STANDIN_REDIS")))
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(timeout))
	fmt.Fprintf(conn, "%s\r\n", cmp.Or(r.FormValue("do"), "PING"))
	lines := bufio.NewScanner(conn)
	if !lines.Scan() {
		return nil, cmp.Or(lines.Err(), io.ErrUnexpectedEOF)
	}
	switch line := lines.Text(); {
	case line == "$-1":
		return nil, nil
	case line[0] == '-':
		return nil, errors.New(line[1:])
	case line[0] == '$':
		lines.Scan()
		return lines.Bytes(), lines.Err()
	default:
		return []byte(line[1:]), nil
	}
}
