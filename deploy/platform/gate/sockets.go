package gate

import (
	"context"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"consolas/deploy/platform/wait"
)

// A connection from another container may sit in a pool for hours, so being open says nothing. It has a request
// under way if it has just carried data, has some queued, or has not answered what it last received. One that has
// been answered and asked again belongs to a client that will keep it as long as it can, and waiting does not help.
const (
	quietTime  = 500 * time.Millisecond // since the last data
	answerTime = 10 * time.Second       // after which a message is taken to need no answer
)

// socket is a connection that a copy has accepted.
type socket struct {
	ends                     string
	queued                   bool
	sent, received           int64
	sinceSent, sinceReceived time.Duration
}

// watch holds each connection as it was first seen.
type watch map[string]socket

func (w watch) busy(sockets []socket) bool {
	busy := false
	for _, s := range sockets {
		first, known := w[s.ends]
		if !known {
			w[s.ends], first = s, s
		}
		if s.sent > first.sent && s.received > first.received {
			continue
		}
		unanswered := s.received > 0 && s.sinceReceived < answerTime && (s.sent == 0 || s.sinceReceived < s.sinceSent)
		busy = busy || s.queued || unanswered || min(s.sinceSent, s.sinceReceived) < quietTime
	}
	return busy
}

// parseSockets reads the accepted connections, but for those from loopback, in the output of ss -Htani.
func parseSockets(table string) []socket {
	var rows [][]string
	listening := map[string]bool{}
	port := func(end string) string { return end[strings.LastIndexByte(end, ':')+1:] }
	// A socket's details follow it on an indented line.
	for line := range strings.Lines(strings.ReplaceAll(table, "\n\t", " ")) {
		switch f := strings.Fields(line); {
		case len(f) < 5:
		case f[0] == "LISTEN":
			listening[port(f[3])] = true
		case f[0] == "ESTAB" || f[0] == "CLOSE-WAIT":
			rows = append(rows, f)
		}
	}
	var sockets []socket
	for _, f := range rows {
		if peer, _ := netip.ParseAddrPort(f[4]); !listening[port(f[3])] || peer.Addr().IsLoopback() {
			continue
		}
		detail := map[string]int64{} // ss leaves out those that are zero
		for _, word := range f[5:] {
			name, value, _ := strings.Cut(word, ":")
			detail[name], _ = strconv.ParseInt(value, 10, 64)
		}
		sockets = append(sockets, socket{
			ends: f[3] + " " + f[4], queued: f[2] != "0", sent: detail["bytes_acked"], received: detail["bytes_received"],
			sinceSent: time.Duration(detail["lastsnd"]) * time.Millisecond, sinceReceived: time.Duration(detail["lastrcv"]) * time.Millisecond,
		})
	}
	return sockets
}

// AwaitQuiet waits until no request is under way, or the time is over. Look gives the output of ss -Htani in the
// copy's network namespace.
func AwaitQuiet(ctx context.Context, limit time.Duration, look func() (string, error)) error {
	w := watch{}
	_, err := wait.Poll(ctx, limit, func() (bool, error) {
		table, err := look()
		return !w.busy(parseSockets(table)), err
	})
	return err
}
