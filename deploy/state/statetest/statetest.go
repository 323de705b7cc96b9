// Package statetest is the test that every store of state must pass.
package statetest

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"consolas/deploy/state"
)

// Open gives a new handle on the named store in a place, such as a folder or a bucket.
type Open func(place, name string) (state.Store, error)

const holdVariable = "CONSOLAS_STATETEST_HOLD"

// Hold must be called first in TestMain. In the process that Conform starts in order to kill it, it
// takes a lock and does not return.
func Hold(open Open) {
	place := os.Getenv(holdVariable)
	if place == "" {
		return
	}
	store, err := open(place, "killed")
	if err != nil {
		panic(err)
	}
	lock, err := store.Lock(context.Background(), "apply")
	if err == nil {
		err = lock.Write(context.Background(), []byte("last words"))
	}
	if err != nil {
		panic(err)
	}
	fmt.Fprintln(os.Stdout, "holding")
	_, _ = io.Copy(io.Discard, os.Stdin)
	_ = lock.Unlock()
	os.Exit(0)
}

// Conform tests the stores in an empty place.
func Conform(t *testing.T, place string, open Open) {
	s := suite{place, open}
	t.Run("writes", s.writes)
	t.Run("one of many", s.oneOfMany)
	t.Run("whole reads", s.wholeReads)
	t.Run("killed holder", s.killed)
}

type suite struct {
	place string
	open  Open
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (s suite) store(t *testing.T, name string) state.Store {
	t.Helper()
	store, err := s.open(s.place, name)
	check(t, err)
	return store
}

func (s suite) lock(t *testing.T, name string) state.Lock {
	t.Helper()
	lock, err := s.store(t, name).Lock(t.Context(), "apply")
	check(t, err)
	t.Cleanup(func() { check(t, lock.Unlock()) })
	return lock
}

func (s suite) want(t *testing.T, name, want string) {
	t.Helper()
	got, err := s.store(t, name).Read(t.Context())
	if err != nil || string(got) != want || want == "" && got != nil {
		t.Fatalf("read %q, %v; want %q", got, err, want)
	}
}

func (s suite) writes(t *testing.T) {
	const name = "é +%'"
	s.want(t, name, "")
	first := s.lock(t, name)
	s.want(t, name, "")
	for _, text := range []string{"one", "one", "two\x00\xff", "one"} {
		check(t, first.Write(t.Context(), []byte(text)))
		s.want(t, name, text)
	}
	s.lock(t, "another")
	s.want(t, "another", "")
	check(t, first.Unlock())
	second := s.lock(t, name)
	if err := first.Write(t.Context(), []byte("late")); !errors.Is(err, state.ErrLost) {
		t.Errorf("a write after Unlock gave %v", err)
	}
	check(t, first.Unlock())
	check(t, second.Write(t.Context(), []byte("three")))
	s.want(t, name, "three")
}

func (s suite) oneOfMany(t *testing.T) {
	locks, errs := make([]state.Lock, 4), make([]error, 4)
	var group sync.WaitGroup
	for i := range locks {
		store := s.store(t, "wanted")
		group.Go(func() { locks[i], errs[i] = store.Lock(t.Context(), "apply") })
	}
	group.Wait()
	winners := 0
	for i, err := range errs {
		if err == nil {
			winners++
			check(t, locks[i].Unlock())
		} else if _, ok := errors.AsType[*state.LockedError](err); !ok {
			t.Error(err)
		}
	}
	if winners != 1 {
		t.Errorf("%d took the lock", winners)
	}
}

func (s suite) wholeReads(t *testing.T) {
	const size = 1 << 20
	lock, reader := s.lock(t, "large"), s.store(t, "large")
	check(t, lock.Write(t.Context(), make([]byte, size)))
	var group sync.WaitGroup
	defer group.Wait()
	group.Go(func() {
		for range 10 {
			data, err := reader.Read(t.Context())
			if err != nil || len(data) != size || bytes.Count(data, data[:1]) != size {
				t.Errorf("read a mixture of %d bytes, %v", len(data), err)
			}
		}
	})
	for i := range byte(5) {
		check(t, lock.Write(t.Context(), bytes.Repeat([]byte{i}, size)))
	}
}

func (s suite) killed(t *testing.T) {
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^$")
	child.Env, child.Stderr = append(os.Environ(), holdVariable+"="+s.place), os.Stderr
	_, err := child.StdinPipe()
	check(t, err)
	out, err := child.StdoutPipe()
	check(t, err)
	check(t, child.Start())
	_, err = bufio.NewReader(out).ReadString('\n')
	check(t, err)

	_, err = s.store(t, "killed").Lock(t.Context(), "destroy")
	me := state.Self("")
	if locked, ok := errors.AsType[*state.LockedError](err); !ok || locked.Holder.PID != child.Process.Pid || locked.Holder.Since.IsZero() ||
		!strings.Contains(err.Error(), me.User+"@"+me.Machine) || !strings.Contains(err.Error(), "apply") {
		t.Errorf("got %v", err)
	}
	check(t, child.Process.Kill())
	_ = child.Wait()
	lock := s.lock(t, "killed")
	s.want(t, "killed", "last words")
	check(t, lock.Write(t.Context(), []byte("heir")))
}
