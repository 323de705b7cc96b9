// Package e2e drives the real program as an operator would, in the lab. Its folders hold the suites, and all
// of it has the build tag e2e.
package e2e
