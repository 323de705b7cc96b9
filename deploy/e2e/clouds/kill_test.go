//go:build e2e

package clouds

import (
	"bytes"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"consolas/deploy/cloud/aws/awstest"
	"consolas/deploy/cloud/cloudtest"
	"consolas/deploy/cloud/openstack/openstacktest"
)

// killEach runs a command again and again. Each run is killed at the first call to the cloud that no
// earlier run was killed at: one that changes something just after the cloud has acted, and one that reads
// as it is first made. The last run ends by itself.
func (s *site) killEach(service cloudtest.Service, args ...string) {
	s.t.Helper()
	var mu sync.Mutex
	seen := map[cloudtest.Call]bool{}
	defer service.Proxy().SetHook(nil)
	for kills := 0; ; kills++ {
		var said bytes.Buffer
		cmd, at := s.Command(args...), ""
		cmd.Stdout, cmd.Stderr = &said, &said
		mu.Lock()
		service.Proxy().SetHook(func(c cloudtest.Call) bool {
			mu.Lock()
			defer mu.Unlock()
			if !c.Mutates {
				c = cloudtest.Call{Name: c.Name}
			}
			if at == "" && c.Done == c.Mutates && !seen[c] {
				seen[c], at = true, c.Name
				_ = cmd.Process.Kill() // it may have ended just now
			}
			return at != ""
		})
		err := cmd.Start()
		mu.Unlock()
		s.Must(err)
		err = cmd.Wait()
		mu.Lock()
		killedAt := at
		mu.Unlock()
		switch {
		case killedAt == "" && err != nil, kills > 200:
			s.t.Fatalf("consolas %q, after %d kills: %v\n%s", args, kills, err, &said)
		case killedAt == "":
			s.t.Logf("consolas %q was killed %d times, and then said:\n%s", args, kills, &said)
			return
		}
		s.t.Log("killed at", killedAt)
	}
}

func TestE2ECloudsKilled(t *testing.T) {
	for name, start := range map[string]func(*site) cloudtest.Service{
		"aws":       func(s *site) cloudtest.Service { return awstest.Start(s.t, s.backing) },
		"openstack": func(s *site) cloudtest.Service { return openstacktest.Start(s.t, s.backing) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			service := start(s)
			s.UseClouds("", service)
			s.writeShop(1, 1, `component store { image = "`+s.Lab.Busybox()+`"  command = ["sleep", "1d"]  volume data = "/data" { size = 1GiB } }`)
			bought := service.Census(t).Bought
			s.killEach(service, "apply", "shop.consolas", "--yes")
			s.Holds(service, 2, 1)
			if c := service.Census(t); c.Bought-bought != 2 {
				t.Fatalf("%d machines were bought, for two", c.Bought-bought)
			}
			s.Answers(s.url("/call"), "web-1", "back-1")
			s.Settled()

			t.Log("Deleted state is rebuilt from tags.")
			status := s.Status()
			s.Must(os.RemoveAll(filepath.Join(s.Folder, ".consolas")))
			s.Fails("consolas recover", "apply", "shop.consolas", "--yes")
			s.Run("recover", "shop.consolas")
			s.Settled()

			t.Log("Destroy is killed likewise, and leaves just a stranger's things, though they have our names.")
			ours := service.Census(t)
			untouched := service.Stranger(t, status.Deployment, status.Machines[0].Name)
			all := service.Census(t)
			s.killEach(service, "destroy", "--yes", "--delete-data", "store-1")
			untouched()
			left := service.Census(t)
			for kind, n := range all.Rest {
				if left.Rest[kind] != n-ours.Rest[kind] {
					t.Errorf("%d of %q are left, and the stranger has %d", left.Rest[kind], kind, n-ours.Rest[kind])
				}
			}
			if left.Machines != all.Machines-2 || left.Disks != all.Disks-1 {
				t.Errorf("%+v is left of %+v", left, all)
			}
		})
	}
}
