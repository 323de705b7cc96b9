package docker

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestNetworksWithAPeerThatIsDown(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Api-Version", "1.41")
		_, _ = io.WriteString(w, `[{"Name":"ours","Peers":[{"Name":"a","IP":"unknown"},{"Name":"b","IP":"10.0.0.2"}]}]`)
	}))
	defer server.Close()
	engine, err := connect(t.Context(), func(context.Context) (net.Conn, error) { return net.Dial("tcp", server.Listener.Addr().String()) })
	if err != nil {
		t.Fatal(err)
	}
	defer engine.Close()
	if list, err := ListNetworks(t.Context(), engine, nil); err != nil || len(list.Items) != 1 || list.Items[0].Name != "ours" {
		t.Errorf("got %v, %v", list, err)
	}
}
