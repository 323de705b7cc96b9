package cloud

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

var errRefused = errors.New("refused")

func TestRetryIsBounded(t *testing.T) {
	for verdict, tries := range map[Verdict][2]int{Final: {1, 1}, Flaky: {flakyTries, flakyTries}, Busy: {15, 45}} {
		synctest.Test(t, func(t *testing.T) {
			start, calls := time.Now(), 0
			err := Retry(t.Context(), func(error) Verdict { return verdict }, func() error { calls++; return errRefused })
			if !errors.Is(err, errRefused) || calls < tries[0] || calls > tries[1] || time.Since(start) > busyLimit {
				t.Errorf("verdict %d: %v after %d calls and %s", verdict, err, calls, time.Since(start))
			}
		})
	}
}

func TestRetryKeepsTheCauseWhenTimeIsUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		err := Retry(ctx, func(error) Verdict { return Busy }, func() error { return errRefused })
		if !errors.Is(err, errRefused) || !errors.Is(err, context.DeadlineExceeded) {
			t.Error(err)
		}
	})
}

func TestWaitNamesWhatItWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		polls := 0
		err := Wait(ctx, "machine web-1", func() (bool, error) { polls++; return false, nil })
		if !errors.Is(err, context.DeadlineExceeded) || !strings.HasPrefix(err.Error(), "waiting for machine web-1") || polls < 600 || polls > 900 {
			t.Errorf("%v after %d polls", err, polls)
		}
	})
}
