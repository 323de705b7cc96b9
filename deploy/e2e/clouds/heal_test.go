//go:build e2e

package clouds

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"consolas/deploy/cloud/aws/awstest"
	"consolas/deploy/cloud/cloudtest"
	"consolas/deploy/lab"
)

func TestE2ECloudsHeal(t *testing.T) {
	s := newSite(t)
	aws := awstest.Start(t, s.backing)
	s.UseClouds("", aws)
	s.writeShop(2, 1, "")
	aws.Proxy().Inject(cloudtest.Broken, 1)
	aws.Proxy().Inject(cloudtest.Throttle, 5)
	s.Expect(0, []string{"has failed, and is deleted"}, "apply", "shop.consolas", "--yes")
	s.Holds(aws, 3, 0)
	address := s.url("/call")

	t.Log("From outside, only what is exposed answers.")
	for _, machine := range s.backing.Machines() {
		for _, port := range []int{22, 2377} {
			ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
			if conn, err := lab.DialOutside(ctx, "tcp", fmt.Sprintf("%v:%d", s.backing.Host(machine).Public, port)); err == nil {
				conn.Close()
				t.Errorf("port %d of %s is open", port, machine)
			}
			cancel()
		}
	}

	t.Log("Neither a cloud nor a machine that is silent is taken for gone.")
	bought, machines := aws.Census(t).Bought, s.backing.Machines()
	aws.Proxy().Inject(cloudtest.Outage, cloudtest.Always)
	s.Fails("nothing is taken for gone", "reconcile")
	aws.Proxy().Heal()
	s.backing.Host(machines[0]).Cut()
	s.Fails("cannot observe", "reconcile")
	s.backing.Host(machines[0]).Mend()
	if now := aws.Census(t).Bought; now != bought {
		t.Fatalf("%d machines were bought", now-bought)
	}

	t.Log("A watcher replaces the machine that has the public address, and that address stays.")
	var said bytes.Buffer
	watcher := s.Command("reconcile", "--watch", "--interval", "2s")
	watcher.Stdout, watcher.Stderr = &said, &said
	s.Must(watcher.Start())
	entry := s.backing.At(netip.MustParseAddr(s.Status().Address))
	entry.Kill()
	s.Lab.Eventually("the replacement", func() error {
		if aws.Census(t).Bought == bought || s.Try("status").Code != 0 {
			time.Sleep(3 * time.Second)
			return errors.New("it is not there yet")
		}
		return nil
	})
	s.Must(watcher.Process.Signal(syscall.SIGTERM))
	s.Must(watcher.Wait())
	t.Log(&said)
	s.Holds(aws, 3, 0)
	s.Answers(address, "back-1")

	t.Log("Regenerate replaces every machine, one at a time.")
	caller := s.Lab.Call(lab.CallOptions{URL: address})
	machines = s.backing.Machines()
	s.backing.ResetPeak()
	s.Run("regenerate", "--yes")
	s.Flawless(caller)
	s.within(4)
	s.Holds(aws, 3, 0)
	if slices.ContainsFunc(s.backing.Machines(), func(m string) bool { return slices.Contains(machines, m) }) {
		t.Errorf("the machines were %v, and are %v", machines, s.backing.Machines())
	}
	s.Settled()
}

func TestE2ECloudsSoldOut(t *testing.T) {
	s := newSite(t)
	aws := awstest.Start(t, s.backing)
	s.UseClouds(`state = "s3://team/states"`, aws)
	s.Env = append(s.Env, "AWS_ENDPOINT_URL_S3="+awstest.Bucket(t, "team"), "AWS_REGION="+awstest.Region)
	zone := aws.Offer().Labels["zone"]
	s.Write("aws.csv", "name,zone,cpu,memory,price\nt3.small,%[1]s,2,2GiB,10\nt3a.small,%[1]s,2,2GiB,10\nt3.medium,%[1]s,2,2GiB,20\n", zone)
	s.writeShop(1, 1, "")
	s.Write("shop.consolas", "%s", strings.ReplaceAll(s.Read("shop.consolas"), "1500MiB", "1GiB"))

	t.Log("Another offer at the same price is taken without asking, and a dearer one is not.")
	aws.Proxy().Inject(cloudtest.NoCapacity, 2)
	s.Expect(1, []string{"solved again without it", "23 a month, not the 13"}, "apply", "shop.consolas", "--yes")
	if c := aws.Census(t); c.Bought != 0 {
		t.Fatalf("%d machines were bought", c.Bought)
	}
	s.Expect(0, []string{"t3.medium"}, "apply", "--yes")

	t.Log("A colleague, with only the spec, shares the state.")
	s.Must(os.RemoveAll(filepath.Join(s.Folder, ".consolas")))
	s.Settled("shop.consolas")

	t.Log("An operator whose address has changed gets in again.")
	spec := s.Read("clouds.consolas")
	s.Write("clouds.consolas", "%s", strings.Replace(spec, lab.Operator.String(), "192.0.2.1", 1))
	s.Run("apply", "shop.consolas", "--yes")
	s.Write("clouds.consolas", "%s", spec)
	s.Expect(0, []string{"operators' addresses have changed"}, "apply", "--yes")
	s.Run("destroy", "--yes")
	s.Holds(aws, 0, 0)
}
