// Standin is a service for tests to deploy. It serves HTTP on CONSOLAS_PORT_HTTP, PORT or 8080.
//
//	/                        who answers, as JSON: instance, version, host, and client for who asked
//	/env                     its environment, as JSON
//	/health                  200, or 503 if it is unhealthy; /health?set=bad and ?set=good change that
//	/slow?for=2s             as /, after a wait
//	/burn?for=2s             as /, after keeping one core busy
//	/work?for=20ms           as /, after using that much CPU time, however busy the machine is
//	/call                    as /, with calls: the answer of each address in CONSOLAS_LINK_*_ADDR and STANDIN_CALL
//	/call?to=NAME:PORT/PATH  the same for just these. It answers 502 if any call fails
//	/redis?at=NAME:PORT&do=INCR+hits   Redis's reply; at defaults to STANDIN_REDIS
//	/file?path=/data/x       reads a file or, with &write=TEXT, writes it
//
// STANDIN_DELAY is a time to wait before listening, STANDIN_BURN a time to burn CPU from the start, and
// STANDIN_UNHEALTHY, if set, makes it start unhealthy. On SIGTERM it finishes the requests that it has.
// `standin health` asks the running one for its health, as a container's health check.
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

type answer struct {
	Instance string                     `json:"instance"`
	Version  string                     `json:"version"`
	Host     string                     `json:"host"`
	Client   string                     `json:"client"`
	Calls    map[string]json.RawMessage `json:"calls,omitempty"`
}

func main() {
	port := cmp.Or(os.Getenv("CONSOLAS_PORT_HTTP"), os.Getenv("PORT"), "8080")
	if len(os.Args) == 2 && os.Args[1] == "health" {
		if _, err := get("127.0.0.1:" + port + "/health"); err != nil {
			log.Fatal(err)
		}
		return
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer stop()
	go burn(duration(os.Getenv("STANDIN_BURN")))
	select {
	case <-time.After(duration(os.Getenv("STANDIN_DELAY"))):
		serve(ctx, port)
	case <-ctx.Done():
	}
}

func serve(ctx context.Context, port string) {
	server := &http.Server{Addr: ":" + port, Handler: routes()}
	go func() {
		if err := server.ListenAndServe(); !errors.Is(err, http.ErrServerClosed) {
			log.Fatal(err)
		}
	}()
	log.Printf("version %s serves on port %s", os.Getenv("STANDIN_VERSION"), port)
	<-ctx.Done()
	if err := server.Shutdown(context.Background()); err != nil {
		log.Fatal(err)
	}
	log.Print("ended gracefully")
}

func routes() http.Handler {
	mux := http.NewServeMux()
	handle := func(path string, status int, reply func(*http.Request) ([]byte, error)) {
		mux.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
			if body, err := reply(r); err != nil {
				http.Error(w, err.Error(), status)
			} else {
				_, _ = w.Write(body)
			}
		})
	}
	after := func(pass func(time.Duration)) func(*http.Request) ([]byte, error) {
		return func(r *http.Request) ([]byte, error) {
			pass(duration(r.FormValue("for")))
			return describe(r, nil)
		}
	}
	handle("/", http.StatusInternalServerError, after(time.Sleep))
	handle("/burn", http.StatusInternalServerError, after(burn))
	handle("/work", http.StatusInternalServerError, after(work))
	handle("/env", http.StatusInternalServerError, func(*http.Request) ([]byte, error) { return json.Marshal(environment()) })
	handle("/file", http.StatusNotFound, file)
	handle("/call", http.StatusBadGateway, call)
	handle("/redis", http.StatusBadGateway, redis)
	var unhealthy atomic.Bool
	unhealthy.Store(os.Getenv("STANDIN_UNHEALTHY") != "")
	handle("/health", http.StatusServiceUnavailable, func(r *http.Request) ([]byte, error) {
		if set := r.FormValue("set"); set != "" {
			unhealthy.Store(set == "bad")
		} else if unhealthy.Load() {
			return nil, errors.New("unhealthy")
		}
		return describe(r, nil)
	})
	return mux
}

func describe(r *http.Request, calls map[string]json.RawMessage) ([]byte, error) {
	host, _ := os.Hostname()
	return json.Marshal(answer{os.Getenv("CONSOLAS_INSTANCE"), os.Getenv("STANDIN_VERSION"), host, r.RemoteAddr, calls})
}

func environment() map[string]string {
	env := map[string]string{}
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		env[name] = value
	}
	return env
}

func file(r *http.Request) ([]byte, error) {
	if text := r.FormValue("write"); text != "" {
		return []byte(text), os.WriteFile(r.FormValue("path"), []byte(text), 0o644)
	}
	return os.ReadFile(r.FormValue("path"))
}

// duration is zero for an empty text.
func duration(text string) time.Duration {
	d, _ := time.ParseDuration(text)
	return d
}

func burn(d time.Duration) {
	for end := time.Now().Add(d); time.Now().Before(end); {
		fmt.Fprint(io.Discard, end)
	}
}

func work(d time.Duration) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	used := func() time.Duration {
		var use syscall.Rusage
		_ = syscall.Getrusage(syscall.RUSAGE_THREAD, &use) // it fails only for other arguments
		return time.Duration(use.Utime.Nano() + use.Stime.Nano())
	}
	for end := used() + d; used() < end; {
		burn(100 * time.Microsecond)
	}
}
