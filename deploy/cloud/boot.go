package cloud

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/crypto/ssh"
)

// DefaultUser is who logs in to a machine, unless its district names another.
const DefaultUser = "consolas"

// The markers around the host key on a console: ours, and cloud-init's.
const (
	KeyBegin = "CONSOLAS-HOST-KEY-BEGIN"
	KeyEnd   = "CONSOLAS-HOST-KEY-END"

	cloudInitBegin = "-----BEGIN SSH HOST KEY KEYS-----"
	cloudInitEnd   = "-----END SSH HOST KEY KEYS-----"
)

// maxUserData is EC2's limit, which is the lowest.
const maxUserData = 16 << 10

// The key is printed last, so whoever reads it can log in. The password * matches nothing but, unlike
// useradd's own, does not lock the account against keys. sshd takes the first value that it reads.
const bootScript = `#!/bin/sh
set -eu
PATH=$PATH:/usr/sbin:/sbin
user=%s
id "$user" >/dev/null 2>&1 || useradd --create-home --shell /bin/bash --password '*' "$user"
home=$(getent passwd "$user" | cut -d: -f6)
mkdir -p "$home/.ssh" /etc/sudoers.d /etc/ssh/sshd_config.d
cat >>"$home/.ssh/authorized_keys" <<'KEYS'
%s
KEYS
chmod 700 "$home/.ssh"
chmod 600 "$home/.ssh/authorized_keys"
chown -R "$user:" "$home/.ssh"
echo "$user ALL=(ALL) NOPASSWD:ALL" >/etc/sudoers.d/consolas
chmod 440 /etc/sudoers.d/consolas
printf 'PasswordAuthentication no\nKbdInteractiveAuthentication no\n' >/etc/ssh/sshd_config.d/00-consolas.conf
key=/etc/ssh/ssh_host_ed25519_key
[ -f $key ] || ssh-keygen -q -t ed25519 -N '' -f $key
if [ -d /run/systemd/system ]; then
	systemctl try-reload-or-restart ssh.service || systemctl try-reload-or-restart sshd.service
fi
public=$(ssh-keygen -y -f $key | cut -d' ' -f1,2)
printf '\n` + KeyBegin + ` %%s ` + KeyEnd + `\n' "$public" >>/dev/console
`

// UserData is the script that a machine runs at its first boot. It lets the request's keys log in as a user
// with sudo, and shows the host key on the console. It holds no secret, and is the same for the same request.
func UserData(r Request) ([]byte, error) {
	user := cmp.Or(r.User, DefaultUser)
	if strings.Trim(user, "abcdefghijklmnopqrstuvwxyz0123456789_-.") != "" || strings.ContainsAny(user[:1], "0123456789-.") {
		return nil, fmt.Errorf("%q is no name for a user: use lower-case letters, digits and dashes", user)
	}
	if len(r.Keys) == 0 {
		return nil, errors.New("no SSH key is given, so nobody could log in to the machine")
	}
	keys := make([]string, len(r.Keys))
	for i, key := range r.Keys {
		// One line that holds a key cannot end the here-document. The text is not shown: it may be a private key.
		keys[i] = strings.TrimSpace(key)
		if _, _, _, _, err := ssh.ParseAuthorizedKey([]byte(keys[i])); err != nil || strings.ContainsAny(keys[i], "\n\r\x00") {
			return nil, fmt.Errorf("SSH key %d is not a public key on one line, as in authorized_keys", i+1)
		}
	}
	script := fmt.Appendf(nil, bootScript, user, strings.Join(keys, "\n"))
	if len(script) > maxUserData {
		return nil, fmt.Errorf("%d SSH keys do not fit the %d KiB of a machine's user data", len(keys), maxUserData>>10)
	}
	return script, nil
}

// HostKey finds the ed25519 host key in a console's output, as a line of authorized_keys, or is empty. It
// takes the first, which was written before anything else ran on the machine.
func HostKey(console string) string {
	return cmp.Or(keyBetween(console, KeyBegin, KeyEnd), keyBetween(console, cloudInitBegin, cloudInitEnd))
}

// keyBetween goes by words, since consoles put times and names before lines, and the kernel cuts in.
func keyBetween(console, begin, end string) string {
	for _, rest := range strings.Split(console, begin)[1:] {
		block, _, whole := strings.Cut(rest, end)
		if !whole {
			continue
		}
		for word := range strings.FieldsSeq(block) {
			line := ssh.KeyAlgoED25519 + " " + word
			if key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line)); err == nil && key.Type() == ssh.KeyAlgoED25519 {
				return line
			}
		}
	}
	return ""
}

// LastWords is the end of a console's output, quoted, for an error about a machine that did not come up.
func LastWords(console string) string {
	console = strings.TrimSpace(console)
	if console == "" {
		return "its console is empty"
	}
	return fmt.Sprintf("its console ends with %q", console[max(0, len(console)-400):])
}
