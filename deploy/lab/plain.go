//go:build !e2e

package lab

// Enter does nothing, since plain tests need no lab.
func Enter() {}
