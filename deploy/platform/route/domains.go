package route

import (
	"context"
	"fmt"
	"strings"

	"github.com/moby/moby/api/types/mount"
	"github.com/moby/moby/client"

	"consolas/deploy/host"
	"consolas/deploy/proxy"
	"consolas/deploy/work"
)

const (
	caddyFile = "caddy.json"
	// nextFile becomes caddyFile once Caddy has taken it, so that one which it refuses never stops it from starting.
	nextFile   = "next.json"
	dataFolder = "/data"
)

func tlsPorts() map[int]int { return map[int]int{80: 80, 443: 443} }

func (f *front) caddyConfig(gates []work.Served) (string, error) {
	c := proxy.Caddy{Domains: map[string]string{}, Storage: dataFolder + "/caddy", ACME: f.setup.Deploy.ACME, Email: f.setup.Deploy.Email}
	for _, s := range gates {
		if s.Gate.Domain != "" {
			c.Domains[s.Gate.Domain] = fmt.Sprintf("%s:%d", f.alias(s.Gate.Name), proxy.ListenPort)
		}
	}
	return c.Config()
}

func (f *front) caddyRecipe() recipe {
	return recipe{
		role: tlsRole, image: f.setup.Deploy.TLSImage, user: "0:0", signal: "SIGTERM", ports: tlsPorts(),
		argv: []string{"caddy", "run", "--config", configFolder + "/" + caddyFile}, caps: []string{"NET_BIND_SERVICE"},
		mounts: []mount.Mount{{
			Type: mount.TypeVolume, Source: f.engines.Network() + ".certificates", Target: dataFolder,
			VolumeOptions: &mount.VolumeOptions{Labels: f.engines.Labels(certificatesKind)},
		}},
	}
}

// serveDomains makes Caddy run with a configuration. It does not wait for certificates, since the
// domains may not lead here yet.
func (f *front) serveDomains(ctx context.Context, config string) error {
	id, old := f.current(tlsRole, f.setup.Deploy.TLSImage)
	err := f.once(id, config, func() (string, error) {
		if id != "" {
			return id, f.reloadCaddy(ctx, id, config)
		}
		if err := f.write(ctx, tlsRole, nextFile, config); err != nil {
			return "", err
		}
		if err := f.keepNext(ctx); err != nil {
			return "", err
		}
		return f.launch(ctx, f.caddyRecipe(), old, func(sh *shell) error { return awaitCaddy(ctx, sh) })
	})
	if err != nil || id == "" {
		return err
	}
	return f.retireAll(ctx, old)
}

func awaitCaddy(ctx context.Context, sh *shell) error {
	done, err := poll(ctx, startTime, func() (bool, error) {
		listening, err := sh.run(`awk '$4 == "0A" && $2 ~ /:(0050|01BB)$/ { print "+" }' /proc/net/tcp*`)
		return strings.Count(listening, "+") >= len(tlsPorts()), err
	})
	if err == nil && !done {
		return fmt.Errorf("ports 80 and 443 are not open after %v", startTime)
	}
	return err
}

// caddyFiles is the configuration, followed by the next if a change was cut off.
func (f *front) caddyFiles(ctx context.Context) (string, error) {
	var out strings.Builder
	err := f.host.Run(ctx, host.Command{
		Script: `for f in "$1"/*.json; do [ ! -f "$f" ] || cat "$f"; done`, Args: []string{f.proxyFolder(f.machine, tlsRole)}, Stdout: &out,
	})
	return out.String(), err
}

func (f *front) reloadCaddy(ctx context.Context, id, config string) error {
	if err := f.inShell(ctx, id, func(sh *shell) error { return awaitCaddy(ctx, sh) }); err != nil {
		return err
	}
	if now, err := f.caddyFiles(ctx); err != nil || now == config {
		return err
	}
	if err := f.write(ctx, tlsRole, nextFile, config); err != nil {
		return err
	}
	if _, err := f.engines.Exec(ctx, f.machine, id, nil, "caddy", "reload", "--config", configFolder+"/"+nextFile); err != nil {
		return err
	}
	return f.keepNext(ctx)
}

func (f *front) keepNext(ctx context.Context) error {
	_, err := host.Output(ctx, f.host, `mv "$1/$2" "$1/$3"`, f.proxyFolder(f.machine, tlsRole), nextFile, caddyFile)
	return err
}

// HandOver implements platform.Router. The certificates pass through memory only.
func (r *Router) HandOver(ctx context.Context, from, to string) error {
	ctx, cancel := r.patiently(ctx)
	defer cancel()
	source, err := r.front(ctx, from)
	if err != nil {
		return on(from, "read the certificates", err)
	}
	caddies := source.withRole(tlsRole)
	if len(caddies) == 0 || from == to {
		return nil
	}
	return on(to, "take over the certificates of "+from, r.withFront(ctx, to, func(f *front) error {
		return f.withVolume(ctx, func(id string) error {
			data, err := source.docker.CopyFromContainer(ctx, caddies[0].ID, client.CopyFromContainerOptions{SourcePath: dataFolder + "/."})
			if err != nil {
				return err
			}
			defer data.Content.Close()
			_, err = f.docker.CopyToContainer(ctx, id, client.CopyToContainerOptions{DestinationPath: dataFolder, Content: data.Content})
			return err
		})
	}))
}

// withVolume calls use with a container that has the volume of certificates, which need not run.
func (f *front) withVolume(ctx context.Context, use func(id string) error) error {
	if caddies := f.withRole(tlsRole); len(caddies) > 0 {
		return use(caddies[0].ID)
	}
	p := f.caddyRecipe()
	if err := f.engines.Pull(ctx, f.machine, p.image); err != nil {
		return err
	}
	if err := f.write(ctx, tlsRole, nextFile, ""); err != nil { // for its folder
		return err
	}
	id, err := f.create(ctx, p)
	if err != nil {
		return err
	}
	if err := use(id); err != nil {
		return err
	}
	return f.remove(ctx, id)
}
