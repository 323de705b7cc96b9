package resolve

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/crypto/argon2"

	"consolas/deploy/view"
	"consolas/deploy/work"
	"consolas/model"
)

// Seal fills each unit's Prints. Its error names every secret that cannot be read, one on each line.
//
// A field that is not set has no print, so that a later version's new field restarts nothing. What only
// orders a change (Links, Uses, After and Follows) has none, nor has the machine.
func Seal(t *work.Target, deploymentID string, secrets Secrets) error {
	s := &sealer{secrets: secrets, salt: []byte("consolas " + deploymentID), read: map[use]string{}, hashed: map[string]string{}, faults: map[string]string{}}
	for i := range t.Units {
		t.Units[i].Prints = s.unit(&t.Units[i])
	}
	var faults []error
	for _, fault := range sortedKeys(s.faults) {
		faults = append(faults, fmt.Errorf("component %q needs a secret: %s", s.faults[fault], fault))
	}
	return errors.Join(faults...)
}

type sealer struct {
	secrets Secrets
	salt    []byte
	read    map[use]string    // the hash of each reference
	hashed  map[string]string // and of each value
	faults  map[string]string // what is wrong, to the first component that it troubles
}

type use struct {
	model.Secret
	variable bool
}

// put adds the print of a field, unless it is empty. JSON spells a value the same after a round trip.
func put[T any](prints work.Prints, name string, value T) {
	text, _ := json.Marshal(value) // plain data always encodes
	if !slices.Contains([]string{"null", `""`, "false", "0", "[]", "{}"}, string(text)) {
		sum := sha256.Sum256(append([]byte(name+"\x00"), text...))
		prints[name] = hex.EncodeToString(sum[:6])
	}
}

func (s *sealer) unit(u *work.Unit) work.Prints {
	if u.Software != nil {
		return s.software(u)
	}
	p := work.Prints{}
	put(p, "names", append([]string{u.Instance, u.Component, u.Label}, u.Names...))
	put(p, "arch", u.Arch)
	put(p, "job", u.Job)
	put(p, "schedule", u.Schedule)
	put(p, "restart", u.Restart)
	put(p, "host network", u.HostNetwork)
	for name, value := range u.Labels {
		put(p, "label "+name, []string{value})
	}
	ports := map[string][]work.Port{}
	for _, port := range u.Ports {
		ports[port.Name] = append(ports[port.Name], port)
	}
	for name, protocols := range ports {
		put(p, "port "+name, protocols)
	}
	for _, v := range u.Volumes {
		put(p, "volume "+v.Name, v)
	}
	var order []string
	sizes := []string{fmt.Sprint(u.Needs)}
	for i := range u.Containers {
		c, title := &u.Containers[i], ""
		switch {
		case c.Init:
			title = "init " + c.Name + ": "
		case c.Name != "main":
			title = "sidecar " + c.Name + ": "
		}
		order, sizes = append(order, title), append(sizes, fmt.Sprint(c.Reserved))
		putContainer(p, title, c)
		s.putSecrets(p, title, u, c)
	}
	if put(p, "size", sizes); len(order) > 1 {
		put(p, "containers", order)
	}
	return p
}

func putContainer(p work.Prints, title string, c *work.Container) {
	put(p, title+"image", []string{c.Image, c.Pinned})
	put(p, title+"command", c.Command)
	put(p, title+"args", c.Args)
	put(p, title+"workdir", c.Workdir)
	put(p, title+"user", c.User)
	put(p, title+"privileged", c.Privileged)
	put(p, title+"readonly", c.ReadOnly)
	put(p, title+"add_caps", c.AddCaps)
	put(p, title+"drop_caps", c.DropCaps)
	put(p, title+"health", c.Health)
	for name, most := range c.Limits {
		put(p, title+"limit "+name, most)
	}
	variables := map[string][]string{}
	for _, name := range sortedKeys(c.Env) {
		field := "env " + name
		if link, found := view.LinkOf(name); found {
			field = "link " + link
		}
		variables[field] = append(variables[field], name, c.Env[name])
	}
	for field, values := range variables {
		put(p, title+field, values)
	}
	for _, m := range c.Mounts {
		// Where the operator keeps a file or a secret makes no difference to what runs.
		if m.Secret = (model.Secret{}); m.Kind == work.FileMount {
			m.Source = ""
		}
		put(p, title+"mount "+m.Path, m)
	}
}

func (s *sealer) putSecrets(p work.Prints, title string, u *work.Unit, c *work.Container) {
	if title != "" {
		title = " of " + strings.TrimSuffix(title, ": ")
	}
	for name, secret := range c.Secrets {
		put(p, "secret "+name+title, s.hash(u, use{secret, true}))
	}
	for _, m := range c.Mounts {
		if m.Kind == work.SecretMount {
			put(p, "secret at "+m.Path+title, s.hash(u, use{m.Secret, false}))
		}
	}
}

// hash is slow and salted, since those who can read a print could else try guesses at the secret quickly.
func (s *sealer) hash(u *work.Unit, reference use) string {
	if hash, known := s.read[reference]; known {
		return hash
	}
	value, err := s.secrets.Read(reference.Secret, reference.variable)
	if err != nil {
		for fault := range strings.SplitSeq(err.Error(), "\n") {
			if _, known := s.faults[fault]; !known {
				s.faults[fault] = u.Component
			}
		}
	} else if s.hashed[value] == "" {
		const passes, kibibytes = 1, 16 << 10
		s.hashed[value] = hex.EncodeToString(argon2.IDKey([]byte(value), s.salt, passes, kibibytes, 1, 16))
	}
	s.read[reference] = s.hashed[value]
	return s.hashed[value]
}
