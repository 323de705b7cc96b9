package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"consolas/deploy/platform/wait"
)

func (p *Platform) podsOn(ctx context.Context, node string) ([]core.Pod, error) {
	return list[core.Pod](ctx, p, "/api/v1/pods?fieldSelector="+url.QueryEscape("spec.nodeName="+node))
}

func pathOf(pod *core.Pod) string { return "/api/v1/namespaces/" + pod.Namespace + "/pods/" + pod.Name }

// cordon closes a node to new pods, or opens it.
func (p *Platform) cordon(ctx context.Context, node string, closed bool) error {
	mark := "null"
	if closed {
		mark = `"true"`
	}
	return p.patch(ctx, nodes+"/"+node, fmt.Sprintf(`{"metadata":{"labels":{%q:%s}},"spec":{"unschedulable":%t}}`, drainingLabel, mark, closed))
}

// drain evicts the pods that are not the deployment's. None is touched until the budgets would let each go. If that fails, the
// node is opened again, unless someone else had closed it.
func (p *Platform) drain(ctx context.Context, name string) error {
	node, err := get[core.Node](ctx, p, nodes+"/"+name)
	if err != nil {
		return unlessGone(err)
	}
	ours := !node.Spec.Unschedulable || node.Labels[drainingLabel] != ""
	if ours {
		err = p.cordon(ctx, name, true)
	}
	if err == nil {
		err = p.evictAll(ctx, name, true)
	}
	if err == nil {
		err = p.evictAll(ctx, name, false)
	}
	if err != nil && ours {
		err = errors.Join(err, p.cordon(context.WithoutCancel(ctx), name, false))
	}
	if err != nil {
		return fmt.Errorf("it cannot be drained, and stays in the cluster: %w", err)
	}
	return nil
}

func (p *Platform) evictAll(ctx context.Context, node string, trial bool) error {
	return wait.For(ctx, p.setup.Deploy.Patience, "its pods to go", func(ctx context.Context) error {
		all, err := p.podsOn(ctx, node)
		return cmp.Or(err, wait.Each(all, func(pod core.Pod) error {
			owner, name := meta.GetControllerOf(&pod), pod.Namespace+"/"+pod.Name
			switch {
			case pod.Labels[idLabel] == p.id, ended(&pod), owner != nil && (owner.Kind == "DaemonSet" || owner.Kind == "Node"):
				return nil
			case pod.DeletionTimestamp != nil:
			case owner == nil:
				return wait.Final(fmt.Errorf("nothing would start the pod %s elsewhere: delete it", name))
			default:
				if err := p.evict(ctx, &pod, trial); err != nil {
					return fmt.Errorf("the pod %s: %w", name, err)
				}
			}
			if trial {
				return nil
			}
			return fmt.Errorf("the pod %s has not ended", name)
		}))
	})
}

func ended(pod *core.Pod) bool {
	return pod.Status.Phase == core.PodSucceeded || pod.Status.Phase == core.PodFailed
}

// evict deletes a pod if its disruption budget allows that. A trial only asks.
func (p *Platform) evict(ctx context.Context, pod *core.Pod, trial bool) error {
	path := pathOf(pod) + "/eviction"
	if trial {
		path += "?dryRun=All"
	}
	body := fmt.Appendf(nil, `{"apiVersion":"policy/v1","kind":"Eviction","metadata":{"name":%q}}`, pod.Name)
	return unlessGone(p.send(ctx, request{method: http.MethodPost, path: path, body: body}))
}
