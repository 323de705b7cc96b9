package host

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

// PublicKeys gives the operator's keys as lines of authorized_keys: those with which SSH would log in
// to a machine that the configuration does not name. It fails if there is none.
func PublicKeys() ([]string, error) {
	o := &options{alias: "new-machine.invalid", values: map[string][]string{}}
	if err := o.load(""); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), loginTime)
	defer cancel()
	ring := openKeyring(ctx, o)
	var lines []string
	for _, signer := range ring.signers {
		if !strings.Contains(signer.PublicKey().Type(), "-cert-") {
			lines = append(lines, strings.TrimSpace(string(ssh.MarshalAuthorizedKey(signer.PublicKey()))))
		}
	}
	if len(lines) == 0 {
		return nil, errors.New(ring.explain())
	}
	return lines, nil
}

// keyring holds the keys to log in with, in the order to try them.
type keyring struct {
	signers  []ssh.Signer
	problems []string // why others cannot be used
}

// openKeyring gathers the keys. Those of the agent can sign until the context ends.
func openKeyring(ctx context.Context, o *options) *keyring {
	ring := &keyring{}
	held := ring.fromAgent(ctx, o)
	files := o.paths(o.values["identityfile"]...)
	named := len(o.values["identityfile"]) > 0
	if !named {
		files = o.paths("~/.ssh/id_ed25519 ~/.ssh/id_ecdsa ~/.ssh/id_rsa ~/.ssh/id_ed25519_sk ~/.ssh/id_ecdsa_sk")
	}
	// Servers allow few tries, so the keys that the configuration names go first.
	var keys []ssh.Signer
	certificates := o.paths(o.values["certificatefile"]...)
	for _, file := range files {
		certificates = append(certificates, file+"-cert.pub")
		signer, err := fromFile(file, held)
		if err == nil {
			keys = append(keys, signer)
		} else if named || !errors.Is(err, fs.ErrNotExist) {
			ring.problems = append(ring.problems, err.Error())
		}
	}
	if !strings.EqualFold(o.word("identitiesonly"), "yes") {
		keys = append(keys, held...)
	}
	for _, file := range certificates {
		if cert, ok := readPublicKey(file).(*ssh.Certificate); ok {
			if key := holder(slices.Concat(keys, held), cert.Key); key != nil {
				if signer, err := ssh.NewCertSigner(cert, key); err == nil {
					ring.add(signer)
				}
			}
		}
	}
	for _, key := range keys {
		ring.add(key)
	}
	return ring
}

func (k *keyring) add(signer ssh.Signer) {
	if holder(k.signers, signer.PublicKey()) == nil {
		k.signers = append(k.signers, signer)
	}
}

func (k *keyring) fromAgent(ctx context.Context, o *options) []ssh.Signer {
	socket := os.Getenv("SSH_AUTH_SOCK")
	if named := o.word("identityagent"); named != "" && named != "SSH_AUTH_SOCK" {
		socket = cmp.Or(o.paths(o.first("identityagent"))...)
	}
	if socket == "" {
		return nil
	}
	var signers []ssh.Signer
	conn, err := net.DialTimeout("unix", socket, 5*time.Second)
	if err == nil {
		context.AfterFunc(ctx, func() { conn.Close() })
		signers, err = agent.NewClient(conn).Signers()
	}
	if err != nil {
		k.problems = append(k.problems, "the SSH agent does not answer: "+err.Error())
	}
	return signers
}

// fromFile reads a private key, or finds it among those that the agent holds.
func fromFile(file string, held []ssh.Signer) (ssh.Signer, error) {
	text, err := os.ReadFile(file)
	if err == nil {
		var signer ssh.Signer
		if signer, err = ssh.ParsePrivateKey(text); err == nil {
			return signer, nil
		}
	}
	public := []ssh.PublicKey{readPublicKey(file), readPublicKey(file + ".pub")}
	locked, isLocked := errors.AsType[*ssh.PassphraseMissingError](err)
	if isLocked {
		public = append(public, locked.PublicKey)
	}
	for _, key := range public {
		if signer := holder(held, key); signer != nil {
			return signer, nil
		}
	}
	if isLocked {
		return nil, fmt.Errorf("the key %s has a passphrase and no agent holds it: run `ssh-add %s`", file, Quote(file))
	}
	return nil, fmt.Errorf("the key %s cannot be used and no agent holds it: %w", file, err)
}

// readPublicKey gives nil if the file holds none.
func readPublicKey(file string) ssh.PublicKey {
	text, _ := os.ReadFile(file)
	key, _, _, _, _ := ssh.ParseAuthorizedKey(text)
	return key
}

func holder(signers []ssh.Signer, key ssh.PublicKey) ssh.Signer {
	for _, signer := range signers {
		if key != nil && bytes.Equal(signer.PublicKey().Marshal(), key.Marshal()) {
			return signer
		}
	}
	return nil
}

// explain says why no login succeeded.
func (k *keyring) explain() string {
	reason := fmt.Sprintf("it accepts none of your SSH keys (%d found): add one to the user's authorized_keys", len(k.signers))
	if len(k.signers) == 0 {
		if len(k.problems) > 0 {
			return strings.Join(k.problems, "; ")
		}
		reason = "you have no SSH key: make one with `ssh-keygen`, or add one to the agent with `ssh-add`"
	}
	return strings.Join(append([]string{reason}, k.problems...), "; ")
}
