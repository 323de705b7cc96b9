// Package lab gives end-to-end tests real hosts: each has its own root, sshd and Docker engine, and all of them
// live in namespaces that have no uplink and end with the test binary. All but Main and Enter needs the build
// tag e2e, and then root, Linux and cgroups of version 1. Start with [Main] and [New].
//
// The test process is the operator's machine, and also routes between the networks:
//
//	198.18.0.1     the operator
//	198.18.0.2     the registries and the package repository
//	10.77.N.0/24   a lab's flat network, which everyone reaches
//	10.78.N.0/24   a network behind NAT; a cloud's networks have the ranges that it gives them
//	198.19.0.0/16  public addresses, each translated to one private address
//	203.0.113.9    the outside, which is neither a host nor the operator
package lab

import (
	"os"
	"testing"
)

// Main is the whole of a TestMain: it calls Enter and runs the tests.
func Main(m *testing.M) {
	Enter()
	os.Exit(m.Run())
}
