package docker

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/http"

	"github.com/moby/moby/client"
)

// ListNetworks lists an engine's networks. For an overlay's peer that is down Docker writes a word in place of
// the address, and the usual client refuses the whole answer for it.
func ListNetworks(ctx context.Context, engine *client.Client, filters client.Filters) (client.NetworkListResult, error) {
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) { return engine.Dialer()(ctx) }
	transport := peerMender{&http.Transport{DialContext: dial, DisableKeepAlives: true, DisableCompression: true}}
	lenient, err := client.New(client.WithHost(engine.DaemonHost()), client.WithAPIVersion(engine.ClientVersion()), client.WithHTTPClient(&http.Client{Transport: transport}))
	if err != nil {
		return client.NetworkListResult{}, err
	}
	return lenient.NetworkList(ctx, client.NetworkListOptions{Filters: filters})
}

type peerMender struct{ http.RoundTripper }

func (m peerMender) RoundTrip(request *http.Request) (*http.Response, error) {
	reply, err := m.RoundTripper.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if err != nil {
		return nil, err
	}
	mended := *reply
	mended.Body = io.NopCloser(bytes.NewReader(bytes.ReplaceAll(body, []byte(`"IP":"unknown"`), []byte(`"IP":""`))))
	return &mended, nil
}
