//go:build e2e

package s3

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"consolas/deploy/cloud/aws/awstest"
	"consolas/deploy/state"
	"consolas/deploy/state/statetest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// startMoto gives a handler for a server that has the bucket "states". Requests take turns, since moto
// does not check a condition and write in one step, as S3 does.
func startMoto(t *testing.T) http.Handler {
	address, err := url.Parse(awstest.Bucket(t, "states"))
	check(t, err)
	proxy := httputil.NewSingleHostReverseProxy(address)
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	var turn sync.Mutex
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		turn.Lock()
		defer turn.Unlock()
		proxy.ServeHTTP(w, r)
	})
}

func through(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return "s3://states/team?endpoint=" + server.URL
}

func take(t *testing.T, address, name string) (state.Lock, error) {
	s, err := open(address, name)
	check(t, err)
	l, err := s.Lock(t.Context(), "apply")
	if err == nil {
		t.Cleanup(func() { _ = l.Unlock() })
	}
	return l, err
}

func TestE2ECloudsS3(t *testing.T) {
	moto := startMoto(t)
	plain := through(t, moto.ServeHTTP)
	want := func(t *testing.T, name, text string) {
		t.Helper()
		s, err := open(plain, name)
		check(t, err)
		if got, err := s.Read(t.Context()); string(got) != text {
			t.Fatalf("read %q, %v; want %q", got, err, text)
		}
	}
	statetest.Conform(t, plain, open)

	t.Run("lost replies", func(t *testing.T) {
		var blind atomic.Bool
		l, err := take(t, through(t, func(w http.ResponseWriter, r *http.Request) {
			reply := httptest.NewRecorder()
			switch {
			case r.Method == http.MethodPut:
				if moto.ServeHTTP(reply, r); reply.Code == http.StatusOK {
					panic(http.ErrAbortHandler)
				}
				w.WriteHeader(reply.Code)
				_, _ = reply.Body.WriteTo(w)
			case blind.Load() && strings.HasSuffix(r.URL.Path, ".json"):
				panic(http.ErrAbortHandler)
			default:
				moto.ServeHTTP(w, r)
			}
		}), "lossy")
		check(t, err)
		check(t, l.Write(t.Context(), []byte("one")))
		blind.Store(true)
		if l.Write(t.Context(), []byte("two")) == nil {
			t.Error("a write that was never confirmed succeeded")
		}
		blind.Store(false)
		check(t, l.Write(t.Context(), []byte("three")))
		check(t, l.Unlock())
		want(t, "lossy", "three")
	})

	t.Run("holder cut off", func(t *testing.T) {
		var cut atomic.Bool
		old, err := take(t, through(t, func(w http.ResponseWriter, r *http.Request) {
			if cut.Load() {
				panic(http.ErrAbortHandler)
			}
			moto.ServeHTTP(w, r)
		}), "cut")
		check(t, err)
		cut.Store(true)
		heir, err := take(t, plain, "cut")
		check(t, err)
		<-old.Lost()
		cut.Store(false)
		if err := old.Write(t.Context(), []byte("old")); !errors.Is(err, state.ErrLost) {
			t.Errorf("got %v", err)
		}
		check(t, old.Unlock())
		check(t, heir.Write(t.Context(), []byte("heir")))
		want(t, "cut", "heir")
	})

	t.Run("written behind the lock", func(t *testing.T) {
		l, err := take(t, plain, "behind")
		check(t, err)
		s := l.(*lock).store
		_, err = s.put(t.Context(), s.stateKey(), "", "stranger", []byte("theirs"))
		check(t, err)
		if err := l.Write(t.Context(), []byte("ours")); !errors.Is(err, state.ErrLost) {
			t.Errorf("got %v", err)
		}
		want(t, "behind", "theirs")
	})

	t.Run("refusals", func(t *testing.T) {
		for _, header := range []string{"If-Match", "If-None-Match"} {
			_, err := take(t, through(t, func(w http.ResponseWriter, r *http.Request) {
				r.Header.Del(header)
				moto.ServeHTTP(w, r)
			}), header)
			if err == nil || !strings.Contains(err.Error(), "does not honour conditional writes") {
				t.Errorf("without %s: %v", header, err)
			}
		}
		if _, err := take(t, strings.Replace(plain, "states", "missing", 1), "a"); err == nil || !strings.Contains(err.Error(), "no such bucket") {
			t.Errorf("got %v", err)
		}
	})
}
