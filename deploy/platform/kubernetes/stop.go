package kubernetes

import (
	"context"
	"errors"
	"slices"

	batch "k8s.io/api/batch/v1"
	core "k8s.io/api/core/v1"

	"consolas/deploy/platform"
	"consolas/deploy/platform/keep"
	"consolas/deploy/platform/wait"
	"consolas/deploy/system"
	"consolas/deploy/work"
)

// Stop implements platform.Runner. It waits until a disruption budget that covers the copy lets it go.
func (p *Platform) Stop(ctx context.Context, c work.Copy) error {
	return p.on(ctx, c.Machine, "stop "+c.Instance, p.patience(), func(ctx context.Context, _ platform.Member) error {
		w, err := p.find(ctx, c.ID)
		if err != nil || w == nil {
			return err
		}
		return p.halt(ctx, w)
	})
}

// halt ends a workload's pod by eviction, and keeps the next one from starting meanwhile. A Job has no way to do
// that, so there the budget is only asked.
func (p *Platform) halt(ctx context.Context, w *workload) error {
	serving := slices.DeleteFunc(w.live(), func(pod core.Pod) bool { return pod.DeletionTimestamp != nil || !ready(&pod) })
	if len(serving) > 0 {
		if w.collection == replicaSets {
			if err := p.patch(ctx, w.path(), `{"spec":{"template":{"spec":{"schedulingGates":[{"name":"consolas/stopping"}]}}}}`); err != nil {
				return err
			}
		}
		err := wait.For(ctx, p.setup.Deploy.Patience, "its disruption budget", func(ctx context.Context) error {
			return p.evict(ctx, &serving[0], w.collection != replicaSets)
		})
		if err != nil {
			return errors.Join(err, p.run(context.WithoutCancel(ctx), w, !w.stopped()))
		}
	}
	if w.has(batch.JobComplete) || w.has(batch.JobFailed) {
		return nil
	}
	if err := p.run(ctx, w, false); err != nil {
		return err
	}
	for _, pod := range w.live() {
		for i := 0; w.collection == cronJobs && i < len(pod.OwnerReferences); i++ {
			if err := p.delete(ctx, jobs+"/"+pod.OwnerReferences[i].Name); err != nil {
				return err
			}
		}
	}
	return p.awaitEnd(ctx, w)
}

// Remove implements platform.Runner. The record on the machine goes last, so that a removal which is cut off is seen.
func (p *Platform) Remove(ctx context.Context, c work.Copy) error {
	return p.on(ctx, c.Machine, "remove "+c.Instance, p.patience(), func(ctx context.Context, m platform.Member) error {
		// Where no API is left, the pod ends as its node leaves.
		if err := p.discard(ctx, c.ID); err != nil && !headless(err) {
			return err
		}
		if slices.ContainsFunc(c.Ports, func(port work.Port) bool { return port.Published != 0 && !port.Public }) {
			if err := system.Shut(ctx, m.Host, p.id+"-"+c.ID, nil); err != nil {
				return err
			}
		}
		_, err := keep.Sh(ctx, m.Host, nil, `erase "$1"`, p.folder(m, "copies", c.ID))
		return err
	})
}

func (p *Platform) discard(ctx context.Context, id string) error {
	w, err := p.find(ctx, id)
	if err == nil && w != nil {
		if err = p.halt(ctx, w); err == nil {
			err = p.delete(ctx, w.path())
		}
	}
	if err != nil {
		return err
	}
	return errors.Join(p.deleteParts(ctx, id), p.pruneNames(ctx))
}

// deleteParts deletes the Secrets and the Service of a workload.
func (p *Platform) deleteParts(ctx context.Context, name string) error {
	return firstOf(wait.Each([]string{secrets, services}, func(collection string) error {
		return p.delete(ctx, p.selecting(collection, copyLabel+"="+name))
	}))
}
