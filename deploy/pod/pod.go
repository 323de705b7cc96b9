// Package pod has the parts of a Kubernetes pod that the export and the platform write alike.
package pod

import (
	"strings"
	"time"

	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"

	"consolas/deploy/work"
)

// NamePrefix starts the key of a label for each name that a pod is found by.
const NamePrefix = "name.consolas/"

// Plain keeps Kubernetes from reading $(NAME) and $$ in a text, also where a reference follows it.
func Plain(s string) string {
	if strings.Contains(s, "$(") || strings.Contains(s, "$$") || strings.HasSuffix(s, "$") {
		return strings.ReplaceAll(s, "$", "$$")
	}
	return s
}

// Reference stands for the value of a container's variable.
func Reference(name string) string { return "$(" + name + ")" }

// Protocol spells "tcp", "udp" or "sctp".
func Protocol(protocol string) core.Protocol { return core.Protocol(strings.ToUpper(protocol)) }

// Label says whether a pod can have a label of the user's: whether it can have its key, and its value.
// With only the key it can be an annotation.
func Label(key, value string) (keyFits, valueFits bool) {
	return len(validation.IsQualifiedName(key)) == 0 && !strings.Contains(key, "consolas/"), len(validation.IsValidLabelValue(value)) == 0
}

// Security is a container's rights, or nil if it has the usual ones. A user or group that is nil is the image's.
func Security(c *work.Container, user, group *int64) *core.SecurityContext {
	s := core.SecurityContext{RunAsUser: user, RunAsGroup: group}
	if c.Privileged {
		s.Privileged = new(true)
	}
	if c.ReadOnly {
		s.ReadOnlyRootFilesystem = new(true)
	}
	capabilities := func(names []string) (all []core.Capability) {
		for _, name := range names {
			all = append(all, core.Capability(strings.TrimPrefix(strings.ToUpper(name), "CAP_")))
		}
		return all
	}
	if len(c.AddCaps)+len(c.DropCaps) > 0 {
		s.Capabilities = &core.Capabilities{Add: capabilities(c.AddCaps), Drop: capabilities(c.DropCaps)}
	}
	if s == (core.SecurityContext{}) {
		return nil
	}
	return &s
}

// Probe is a check of health, which runs the command unless it has a port.
func Probe(h *work.Health, command []string) *core.Probe {
	seconds := func(d time.Duration) int32 { return int32((d + time.Second - 1) / time.Second) }
	probe := &core.Probe{PeriodSeconds: seconds(h.Interval), TimeoutSeconds: seconds(h.Timeout), FailureThreshold: int32(h.Retries)}
	switch port := intstr.FromInt(h.Port); {
	case h.Port == 0:
		probe.Exec = &core.ExecAction{Command: command}
	case h.Path == "":
		probe.TCPSocket = &core.TCPSocketAction{Port: port}
	case h.TLS:
		probe.HTTPGet = &core.HTTPGetAction{Port: port, Path: h.Path, Scheme: core.URISchemeHTTPS}
	default:
		probe.HTTPGet = &core.HTTPGetAction{Port: port, Path: h.Path, Scheme: core.URISchemeHTTP}
	}
	return probe
}
