package kubernetes

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"consolas/deploy/platform/keep"
	"consolas/deploy/platform/wait"
)

// etcdPort is for clients, and the next for peers.
const etcdPort = 2379

// etcd calls one manager's etcd through its JSON gateway.
type etcd struct{ *http.Client }

type etcdMember struct {
	ID       string
	PeerURLs []string
}

func (p *Platform) withEtcd(ctx context.Context, s *sight, use func(etcd) error) error {
	text, err := keep.Sh(ctx, s.Host, nil, `cd /etc/kubernetes/pki/etcd; cat ca.crt; printf '\0'; cat healthcheck-client.crt healthcheck-client.key`)
	if err != nil {
		return err
	}
	authority, pair, _ := strings.Cut(text, "\x00")
	c, err := loopbackClient(s.Host, etcdPort, []byte(authority), []byte(pair), []byte(pair))
	if err != nil {
		return err
	}
	defer c.CloseIdleConnections()
	return use(etcd{c})
}

// call gives the members that there are afterwards.
func (e etcd) call(ctx context.Context, verb, body string) ([]etcdMember, error) {
	r, err := http.NewRequestWithContext(ctx, http.MethodPost, "https://localhost/v3/cluster/member/"+verb, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	reply, err := e.Do(r)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		said, _ := io.ReadAll(io.LimitReader(reply.Body, 400)) // the status stands without
		return nil, fmt.Errorf("%s: %s", reply.Status, said)
	}
	var answer struct{ Members []etcdMember }
	err = json.NewDecoder(reply.Body).Decode(&answer)
	return answer.Members, err
}

func (e etcd) members(ctx context.Context) ([]etcdMember, error) {
	return e.call(ctx, "list", `{"linearizable":true}`)
}

// expel takes out of etcd whoever is not a manager. etcd itself refuses what would cost it its quorum.
// The caller has the turn for roles.
func (p *Platform) expel(ctx context.Context) error {
	managers, err := p.managers(ctx)
	if err != nil {
		return err
	}
	stranger := func(m etcdMember) bool {
		return !slices.ContainsFunc(managers, func(s *sight) bool {
			return slices.Contains(m.PeerURLs, fmt.Sprintf("https://%v:%d", s.Inner, etcdPort+1))
		})
	}
	return p.withEtcd(ctx, managers[0], func(e etcd) error {
		return wait.For(ctx, clusterTime, "etcd to let a member go", func(ctx context.Context) error {
			members, err := e.members(ctx)
			for err == nil && slices.ContainsFunc(members, stranger) {
				members, err = e.call(ctx, "remove", fmt.Sprintf(`{"ID":%q}`, members[slices.IndexFunc(members, stranger)].ID))
			}
			return err
		})
	})
}
