// Package state keeps what a deployment must remember between runs.
package state

import "context"

// Store holds the state of one deployment.
type Store interface {
	// Read gives the last that was written, or nil. It needs no lock.
	Read(ctx context.Context) ([]byte, error)
	// Lock takes the store for one writer. If another has it, the error is a *LockedError. The lock of
	// a process that was killed ends by itself.
	Lock(ctx context.Context, doing string) (Lock, error)
	// String says where the state is.
	String() string
}

// Lock is the right to write.
type Lock interface {
	// Write replaces the state, wholly or not at all, and durably. It fails if the lock was lost.
	Write(ctx context.Context, data []byte) error
	// Lost is closed if the lock could not be kept.
	Lost() <-chan struct{}
	Unlock() error
}
