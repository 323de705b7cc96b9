package kubernetes

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	core "k8s.io/api/core/v1"

	"consolas/deploy/platform"
	"consolas/deploy/work"
)

// Use implements platform.Runner. The kubelet takes a sample about every ten seconds.
func (p *Platform) Use(ctx context.Context, machine string, copies []work.Copy) (map[string]work.Use, error) {
	uses := map[string]work.Use{}
	return uses, p.on(ctx, machine, "read the use of CPU", clusterTime, func(ctx context.Context, _ platform.Member) error {
		found, err := list[core.Pod](ctx, p, p.selecting(pods, machineLabel+"="+nodeName(machine), kindLabel+"="+copyKind))
		if err != nil {
			return err
		}
		series := map[string]string{}
		for _, pod := range found {
			if id := pod.Labels[copyLabel]; pod.DeletionTimestamp == nil && slices.ContainsFunc(copies, func(c work.Copy) bool { return c.ID == id }) {
				series[fmt.Sprintf("pod_cpu_usage_seconds_total{namespace=%q,pod=%q}", Namespace, pod.Name)] = id
			}
		}
		return p.stream(ctx, request{method: http.MethodGet, path: nodes + "/" + nodeName(machine) + "/proxy/metrics/resource"}, true, func(r io.Reader) error {
			lines := bufio.NewScanner(r)
			for lines.Scan() {
				name, sample, _ := strings.Cut(lines.Text(), " ")
				var seconds float64
				var millis int64
				if _, err := fmt.Sscan(sample, &seconds, &millis); err == nil && series[name] != "" {
					uses[series[name]] = work.Use{CPU: time.Duration(seconds * float64(time.Second)), At: time.UnixMilli(millis)}
				}
			}
			return lines.Err()
		})
	})
}
