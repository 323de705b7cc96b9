package cloudtest

import (
	"context"
	"testing"

	"consolas/deploy/cloud"
	"consolas/deploy/work"
	"consolas/model"
)

// Service is a cloud for tests: the cloud's own services or an emulator, behind a proxy that injects faults
// and drives a Backing.
type Service interface {
	// Open makes a fresh driver in this process.
	Open(ctx context.Context, owner work.Deployment) (cloud.Cloud, error)
	// District and Env, as NAME=value, are what a child process needs to reach the service.
	District() model.District
	Env() []string
	// Offer is one that can be bought.
	Offer() model.Machine

	// Proxy takes faults and a hook, and logs the calls of drivers.
	Proxy() *Proxy
	Backing() Backing

	// Stranger makes things without tags, titled as the deployment's are and as its machine of that name
	// is. The function that it returns fails the test if any of them has since changed.
	Stranger(t testing.TB, like work.Deployment, machine string) (check func())
	// Census counts what exists, whoever owns it. It is not subject to faults, and is not logged.
	Census(t testing.TB) Census
}

// Census is what a service holds.
type Census struct {
	Machines int
	Disks    int            // but for root disks
	Rest     map[string]int // all else that a driver can make, by the cloud's word for it
	Bought   int            // machines ever made, deleted ones too
}
