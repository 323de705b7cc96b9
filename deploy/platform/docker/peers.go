package docker

import (
	"bytes"
	"io"
	"net/http"
	"strings"
)

// mendPeers blanks the address of an overlay's peer that is down. Docker writes a word there, and the
// client would refuse the whole answer for it.
func mendPeers(r *http.Response) {
	if !strings.Contains(r.Request.URL.Path, "/networks") {
		return
	}
	defer r.Body.Close()
	body, _ := io.ReadAll(r.Body) // a short answer fails when it is decoded
	r.Body = io.NopCloser(bytes.NewReader(bytes.ReplaceAll(body, []byte(`"IP":"unknown"`), []byte(`"IP":""`))))
}
