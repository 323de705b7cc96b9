package gce

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"cloud.google.com/go/auth"
	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"
	"google.golang.org/api/compute/v1"
	"google.golang.org/api/googleapi"

	"consolas/deploy/cloud"
)

// callLimit is for the answer to one request, and the wait for an operation takes up to two minutes.
const callLimit = 150 * time.Second

// refusal is Compute Engine's no, to a request or inside a finished operation.
type refusal struct {
	status          int
	reason, message string
}

func (r *refusal) Error() string { return fmt.Sprintf("%s (%d %s)", r.message, r.status, r.reason) }

func status(err error) int {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r.status
	}
	return 0
}

// because takes parts of reasons in capitals, since a request's rateLimitExceeded is an operation's RATE_LIMIT_EXCEEDED.
func because(err error, parts ...string) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && slices.ContainsFunc(parts, func(part string) bool {
		return strings.Contains(strings.ToUpper(strings.ReplaceAll(r.reason, "_", "")), strings.ReplaceAll(part, "_", ""))
	})
}

func soldOut(err error) bool {
	return because(err, "RESOURCE_POOL_EXHAUSTED", "QUOTA_EXCEEDED", "IP_SPACE_EXHAUSTED")
}

func judge(err error) cloud.Verdict {
	denied, isDenied := errors.AsType[*auth.Error](err)
	switch code := status(err); {
	case code == http.StatusTooManyRequests, because(err, "RATE_LIMIT_EXCEEDED", "RATE_EXCEEDED", "RESOURCE_NOT_READY"): // 403 and 400
		return cloud.Busy
	case soldOut(err), isDenied && denied.Response != nil && !denied.Temporary(), code != 0 && code < http.StatusInternalServerError:
		return cloud.Final
	}
	return cloud.Flaky
}

// patiently is the judge for what was just made, and so may not show yet.
func patiently(err error) cloud.Verdict {
	if status(err) == http.StatusNotFound {
		return cloud.Flaky
	}
	return judge(err)
}

// request is a call of the SDK, of type C, with a reply of type R.
type request[C, R any] interface {
	Context(context.Context) C
	Do(...googleapi.CallOption) (R, error)
}

func call[C request[C, R], R any](ctx context.Context, c C) (R, error) {
	return callJudged(ctx, judge, c)
}

func callJudged[C request[C, R], R any](ctx context.Context, judge func(error) cloud.Verdict, c C) (reply R, err error) {
	err = cloud.Retry(ctx, judge, func() (err error) {
		ctx, cancel := context.WithTimeout(ctx, callLimit)
		defer cancel()
		reply, err = c.Context(ctx).Do()
		if e, ok := errors.AsType[*googleapi.Error](err); ok {
			r := &refusal{status: e.Code, reason: http.StatusText(e.Code), message: cmp.Or(e.Message, "Compute Engine gives no reason")}
			if len(e.Errors) > 0 {
				r.reason = e.Errors[0].Reason
			}
			return r
		}
		return err
	})
	return reply, err
}

// find gets a thing, or nil if there is none or it is not ours.
func find[C request[C, R], R resource](ctx context.Context, d *driver, c C) (R, error) {
	thing, err := call(ctx, c)
	if status(err) == http.StatusNotFound || err == nil && !d.owns(markOf(thing)) {
		return nil, nil
	}
	return thing, err
}

type listing[C, Page any] interface {
	request[C, Page]
	Filter(string) C
	PageToken(string) C
}

// list goes on to the page without a token, since one with a token may be empty.
func list[C listing[C, Page], Page, T any](ctx context.Context, c C, filter string, open func(Page) ([]T, string)) (all []T, err error) {
	for c = c.Filter(filter); ; {
		page, err := call(ctx, c)
		if err != nil {
			return nil, err
		}
		items, next := open(page)
		if all = append(all, items...); next == "" {
			return all, nil
		}
		c = c.PageToken(next)
	}
}

// inZones asks all zones at once.
func inZones[T any](ctx context.Context, d *driver, ask func(zone string) ([]T, error)) ([]T, error) {
	zones, err := d.zones(ctx)
	if err != nil {
		return nil, err
	}
	var group errgroup.Group
	found := make([][]T, len(zones))
	for i, zone := range zones {
		group.Go(func() (err error) { found[i], err = ask(zone); return err })
	}
	err = group.Wait()
	return slices.Concat(found...), err
}

// findInZones is find for a thing whose zone is not known. It never chooses between two.
func findInZones[C request[C, R], R resource](ctx context.Context, d *driver, get func(project, zone, name string) C, name string) (R, error) {
	found, err := inZones(ctx, d, func(zone string) ([]R, error) {
		thing, err := find(ctx, d, get(d.project, zone, name))
		if thing == nil {
			return nil, err
		}
		return []R{thing}, nil
	})
	switch {
	case err != nil || len(found) == 0:
		return nil, err
	case len(found) > 1:
		return nil, fmt.Errorf("several zones have a %s: delete the wrong one", name)
	}
	return found[0], nil
}

type order[C any] interface {
	request[C, *compute.Operation]
	RequestId(string) C
}

// change sends a change, and waits for its end. A request that is repeated keeps its id, so it is done once. An
// operation that has failed in a way that passes needs a new id, since the old would only give that operation again.
func change[C order[C]](ctx context.Context, d *driver, c C) error {
	var ended bool
	return cloud.Retry(ctx, func(err error) cloud.Verdict {
		if !ended {
			return cloud.Final // call has tried enough
		}
		return judge(err)
	}, func() error {
		op, err := call(ctx, c.RequestId(uuid.NewString()))
		if err == nil {
			op, err = d.await(ctx, op)
		}
		if ended = err == nil; !ended {
			d.doubts.Add(1)
			return err
		}
		return failure(op)
	})
}

// undo is change for a deletion, of what may be gone already.
func undo[C order[C]](ctx context.Context, d *driver, c C) error {
	if err := change(ctx, d, c); status(err) != http.StatusNotFound {
		return err
	}
	return nil
}

// ensure gives a thing, which it makes if there is none.
func ensure[R resource](ctx context.Context, d *driver, look func() (R, error), insert func() error) (R, error) {
	thing, err := look()
	if thing != nil || err != nil {
		return thing, err
	}
	var missing error = &refusal{http.StatusNotFound, "notFound", "it was made, and does not show"}
	if err = insert(); because(err, "ALREADY_EXISTS") {
		missing = fmt.Errorf("something that is not the deployment's has its name: %w", err)
		err = d.settle(ctx, makes) // or an abandoned request of ours has arrived late
	}
	if err != nil {
		return nil, err
	}
	err = cloud.Retry(ctx, patiently, func() (err error) {
		if thing, err = look(); thing == nil && err == nil {
			return missing
		}
		return err
	})
	return thing, err
}

// await gives an operation when it is done, which does not mean that it succeeded.
func (d *driver) await(ctx context.Context, op *compute.Operation) (*compute.Operation, error) {
	err := cloud.Wait(ctx, fmt.Sprintf("the %s of %s", op.OperationType, path.Base(op.TargetLink)), func() (_ bool, err error) {
		switch {
		case op.Status == "DONE":
		case op.Zone != "":
			op, err = callJudged(ctx, patiently, d.api.ZoneOperations.Wait(d.project, path.Base(op.Zone), op.Name))
		case op.Region != "":
			op, err = callJudged(ctx, patiently, d.api.RegionOperations.Wait(d.project, path.Base(op.Region), op.Name))
		default:
			op, err = callJudged(ctx, patiently, d.api.GlobalOperations.Wait(d.project, op.Name))
		}
		if status(err) == http.StatusNotFound { // of the operation, which says nothing about its target
			err = errors.New(err.Error())
		}
		return err == nil && op.Status == "DONE", err
	})
	return op, err
}

func failure(op *compute.Operation) error {
	if op.Error == nil {
		return nil
	}
	var reasons, messages []string
	for _, e := range op.Error.Errors {
		reasons, messages = append(reasons, e.Code), append(messages, e.Message)
	}
	return &refusal{cmp.Or(int(op.HttpErrorStatusCode), http.StatusBadRequest), strings.Join(reasons, ", "), strings.Join(messages, " ")}
}

func makes(op *compute.Operation) bool { return op.OperationType == "insert" }

// settle waits for those operations on our things that matter and are under way, however they end.
func (d *driver) settle(ctx context.Context, matters func(*compute.Operation) bool) error {
	const unfinished = "status ne DONE"
	open := func(page *compute.OperationList) ([]*compute.Operation, string) {
		return page.Items, page.NextPageToken
	}
	var (
		group                   errgroup.Group
		zonal, regional, global []*compute.Operation
	)
	group.Go(func() (err error) {
		zonal, err = inZones(ctx, d, func(zone string) ([]*compute.Operation, error) {
			return list(ctx, d.api.ZoneOperations.List(d.project, zone), unfinished, open)
		})
		return err
	})
	group.Go(func() (err error) {
		regional, err = list(ctx, d.api.RegionOperations.List(d.project, d.region), unfinished, open)
		return err
	})
	group.Go(func() (err error) {
		global, err = list(ctx, d.api.GlobalOperations.List(d.project), unfinished, open)
		return err
	})
	if err := group.Wait(); err != nil {
		return err
	}
	for _, op := range slices.Concat(zonal, regional, global) {
		if strings.HasPrefix(path.Base(op.TargetLink), d.base) && matters(op) {
			if _, err := d.await(ctx, op); err != nil {
				return err
			}
		}
	}
	return nil
}
