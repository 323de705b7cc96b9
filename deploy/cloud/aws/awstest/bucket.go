package awstest

import (
	"net/http"
	"testing"
)

// Bucket runs an S3 with one empty bucket until the test ends, and gives its endpoint.
func Bucket(t testing.TB, name string) string {
	t.Helper()
	endpoint := string(startMoto(t))
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPut, endpoint+"/"+name, nil)
	if err != nil {
		t.Fatal(err)
	}
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	reply.Body.Close()
	return endpoint
}
