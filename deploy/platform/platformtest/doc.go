// Package platformtest is the conformance test that every platform passes, on hosts of the lab. It needs the build tag e2e.
package platformtest
