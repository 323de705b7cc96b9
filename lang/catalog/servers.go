package catalog

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/crypto/ssh"

	"consolas/lang/diag"
	"consolas/model"
)

// CheckServer gives an offer with an ssh label its stock of one, and checks the labels that say how
// to reach it. With an error it names the label or field at fault, which the offer has.
func CheckServer(o *model.Offer) (label string, err error) {
	login := o.Labels[model.SSHLabel]
	if login == "" {
		return "", nil
	}
	if o.Stock == model.Unlimited {
		o.Stock = 1
	}
	switch _, valid := serverOf(login); {
	case !valid:
		return model.SSHLabel, errors.New(`a server is written as "user@host", "user@host:2222" or a name in ~/.ssh/config`)
	case login == "local":
		return model.SSHLabel, errors.New(`"local" stands for your own Docker engine: write the server with its user, as "root@local"`)
	case o.Stock > 1:
		return "stock", errors.New("an offer with an ssh label is one server: give each server an offer of its own")
	case o.Labels[model.DistrictLabel] != "":
		return model.DistrictLabel, errors.New("an offer is either your own server, with ssh, or rented in a district")
	}
	if key := o.Labels[model.HostKeyLabel]; key != "" && !IsPublicKey(key) && !isFingerprint(key) {
		return model.HostKeyLabel, errors.New(`a host key is a public key ("ssh-ed25519 AAAA…") or its fingerprint ("SHA256:…")`)
	}
	for _, label := range []string{model.PublicLabel, model.PrivateLabel} {
		if _, err := netip.ParseAddr(o.Labels[label]); err != nil && o.Labels[label] != "" {
			return label, fmt.Errorf(`%s is an IP address, such as "203.0.113.7"`, label)
		}
	}
	return "", nil
}

// serverOf gives what tells the server of [user@]host[:port] from others.
func serverOf(login string) (server string, valid bool) {
	at := strings.LastIndexByte(login, '@')
	host, port := login[at+1:], "22"
	if h, p, err := net.SplitHostPort(host); err == nil {
		host, port = h, p
	}
	host = strings.ToLower(strings.Trim(host, "[]"))
	number, err := strconv.ParseUint(port, 10, 16)
	_, notAddress := netip.ParseAddr(host)
	isName := host != "" && host[0] != '-' && strings.Trim(host, "abcdefghijklmnopqrstuvwxyz0123456789._-") == ""
	isUser := at != 0 && !strings.ContainsFunc(login[:at+1], func(r rune) bool { return !unicode.IsGraphic(r) || unicode.IsSpace(r) || r == ':' })
	return fmt.Sprint(host, " ", number), err == nil && number > 0 && (isName || notAddress == nil) && isUser
}

// IsPublicKey reports whether the text is one line of authorized_keys.
func IsPublicKey(text string) bool {
	_, _, _, _, err := ssh.ParseAuthorizedKey([]byte(text))
	return err == nil && !strings.ContainsFunc(text, unicode.IsControl)
}

func isFingerprint(text string) bool {
	digits, found := strings.CutPrefix(strings.TrimRight(text, "="), "SHA256:")
	sum, err := base64.RawStdEncoding.DecodeString(digits)
	return found && err == nil && len(sum) == 32
}

// repeatedServers reports two offers of one server, whose room would count twice.
func repeatedServers(offers []model.Offer) (list diag.List) {
	servers := map[string]*model.Offer{}
	for i := range offers {
		o := &offers[i]
		if o.Labels[model.SSHLabel] == "" {
			continue
		}
		server, valid := serverOf(o.Labels[model.SSHLabel])
		first := servers[server]
		if servers[server] = cmp.Or(first, o); first != nil && valid {
			d := diag.Errorf(diag.Place{At: o.At}, "offer %q is the same server as %q", o.Name, first.Name)
			d.Notes = []diag.Note{{Place: diag.Place{At: first.At}, Message: "the first is here"}}
			list.Add(d)
		}
	}
	return list
}
