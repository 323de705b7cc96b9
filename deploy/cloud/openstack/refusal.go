package openstack

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"

	"github.com/gophercloud/gophercloud/v2"

	"consolas/deploy/cloud"
)

// refusal is a service's answer that a call failed. Of the body it keeps only the message, so that nothing
// else, such as a new server's adminPass, can reach a log.
type refusal struct {
	status int
	reason
}

type reason struct {
	Type    string `json:"type"` // Neutron's, whose 409 has many meanings
	Message string `json:"message"`
}

func (r *refusal) Error() string {
	status := strings.TrimSpace(fmt.Sprintf("%d %s", r.status, cmp.Or(r.Type, http.StatusText(r.status))))
	if r.Message == "" {
		return "OpenStack answered " + status
	}
	return fmt.Sprintf("OpenStack answered %s: %q", status, r.Message)
}

// plain turns the library's errors into refusals.
func plain(err error) error {
	if renewal, ok := errors.AsType[*gophercloud.ErrUnableToReauthenticate](err); ok {
		return failed("logging in to OpenStack again", plain(renewal.ErrReauth))
	}
	answer, ok := errors.AsType[gophercloud.ErrUnexpectedResponseCode](err)
	if !ok {
		return err
	}
	// Each service wraps the reason in a key of its own. A gateway's page has none.
	var body map[string]reason
	_ = json.Unmarshal(answer.Body, &body)
	r := &refusal{status: answer.Actual}
	for _, why := range body {
		r.reason = cmp.Or(r.reason, why)
	}
	return r
}

// refused gives the refusal in an error, or the zero one.
func refused(err error) refusal {
	if r, ok := errors.AsType[*refusal](plain(err)); ok {
		return *r
	}
	return refusal{}
}

func missing(err error) bool { return refused(err).status == http.StatusNotFound }

// judged is an error whose verdict the caller knows better than judge.
type judged struct {
	error
	verdict cloud.Verdict
}

func (j judged) Unwrap() error { return j.error }

// again has a call that failed with this status tried a few more times.
func again(err error, status int) error {
	if refused(err).status == status {
		return judged{plain(err), cloud.Flaky}
	}
	return err
}

func judge(err error) cloud.Verdict {
	if j, ok := errors.AsType[judged](err); ok {
		return j.verdict
	}
	_, silent := errors.AsType[net.Error](err)
	switch r := refused(err); {
	case r.status == http.StatusTooManyRequests:
		return cloud.Busy
	case r.status == http.StatusConflict && strings.Contains(r.Message, "task_state"): // Nova is at work on the server
		return cloud.Busy
	case r.Type == "SecurityGroupRuleExists", r.Type == "FloatingIPPortAlreadyAssociated": // the next look finds it
		return cloud.Flaky
	case r.status >= http.StatusInternalServerError && r.status != http.StatusNotImplemented:
		return cloud.Flaky
	case silent, errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return cloud.Flaky
	}
	return cloud.Final
}

// exhausted reports whether a call was refused for a quota, or for want of addresses.
func exhausted(err error) bool {
	r := refused(err)
	return slices.Contains([]string{"OverQuota", "IpAddressGenerationFailure", "ExternalIpAddressExhausted"}, r.Type) ||
		(r.status == http.StatusForbidden || r.status == http.StatusRequestEntityTooLarge) && soldOut(r.Message)
}

// soldOut reads one of Nova's messages, which have no code.
func soldOut(message string) bool {
	return mentions(message, "no valid host", "quota", "limitexceeded", "maximum number of ports", "maximum number of volumes")
}

func mentions(text string, phrases ...string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}

// failed says what an error, if there is one, happened in.
func failed(doing string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", doing, err)
}
