package cloud

import (
	"context"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// Verdict says what to do about a failed call.
type Verdict int

// The verdicts.
const (
	Final Verdict = iota // give up
	Flaky                // no answer, or a fault of the server: try a few times, so that an outage is soon reported
	Busy                 // throttled, or not yet consistent: keep trying for some minutes
)

const (
	flakyTries = 6
	busyLimit  = 5 * time.Minute
)

// pauses start short and grow, with jitter. What is quick is thus seen quickly, for the price of a few
// early calls, and what is slow is asked about seldom.
func pauses(growth float64, longest time.Duration) backoff.RetryOption {
	return backoff.WithBackOff(&backoff.ExponentialBackOff{
		InitialInterval: 40 * time.Millisecond, RandomizationFactor: 0.5, Multiplier: growth, MaxInterval: longest,
	})
}

// Retry makes a call until it succeeds or its verdicts allow no more, and gives its last error. The call
// must be safe to repeat.
func Retry(ctx context.Context, judge func(error) Verdict, call func() error) error {
	var last error
	flaky := 0
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		err := call()
		if err == nil || ctx.Err() != nil {
			return struct{}{}, err
		}
		last = err
		verdict := judge(err)
		if verdict == Flaky {
			flaky++
		}
		if verdict == Final || flaky == flakyTries {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}, pauses(2, 20*time.Second), backoff.WithMaxElapsedTime(busyLimit))
	if err != nil && last != nil && ctx.Err() != nil {
		return fmt.Errorf("%w, after: %w", context.Cause(ctx), last)
	}
	return err
}

// Wait polls until it is done, a poll fails or the context ends. Its error reads "waiting for " + what.
func Wait(ctx context.Context, what string, poll func() (done bool, err error)) error {
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		switch done, err := poll(); {
		case err != nil:
			return struct{}{}, backoff.Permanent(err)
		case !done:
			return struct{}{}, context.DeadlineExceeded
		}
		return struct{}{}, nil
	}, pauses(1.5, 5*time.Second), backoff.WithMaxElapsedTime(0))
	if err != nil {
		return fmt.Errorf("waiting for %s: %w", what, err)
	}
	return nil
}
