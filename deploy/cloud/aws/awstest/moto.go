package awstest

import (
	"bufio"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// The images that the service has. Only the first two are what a driver should choose by itself.
const (
	Debian    = "ami-00000000000000a12"
	DebianARM = "ami-00000000000000b12"
	Older     = "ami-00000000000000c12"
	Impostor  = "ami-00000000000000d12" // newer, and named as Debian's are, but a stranger's
	Ubuntu    = "ami-00000000000002204"
)

func images() []map[string]string {
	image := func(id, name, owner, arch, day string) map[string]string {
		return map[string]string{
			"ami_id": id, "name": name, "owner_id": owner, "architecture": arch, "creation_date": day + "T00:00:00.000Z",
			"root_device_name": "/dev/xvda", "root_device_type": "ebs", "virtualization_type": "hvm", "public": "true",
		}
	}
	const debian = "136693071363"
	return []map[string]string{
		image(Older, "debian-12-amd64-20250101-1", debian, "x86_64", "2025-01-01"),
		image(Debian, "debian-12-amd64-20260101-1", debian, "x86_64", "2026-01-01"),
		image(DebianARM, "debian-12-arm64-20260101-1", debian, "arm64", "2026-01-01"),
		image(Ubuntu, "ubuntu/images/hvm-ssd/ubuntu-jammy-22.04-amd64-server-20260101", "099720109477", "x86_64", "2026-01-01"),
		image("ami-00000000000002404", "ubuntu/images/hvm-ssd-gp3/ubuntu-noble-24.04-amd64-server-20260601", "099720109477", "x86_64", "2026-06-01"),
		image(Impostor, "debian-12-amd64-20260601-1", "111122223333", "x86_64", "2026-06-01"),
		image("ami-00000000000000e12", "debian-12-backports-amd64-20260601-1", debian, "x86_64", "2026-06-01"),
	}
}

// moto is the address of a running emulator.
type moto string

func startMoto(t testing.TB) moto {
	t.Helper()
	list, err := json.Marshal(images())
	file := filepath.Join(t.TempDir(), "images.json")
	if err == nil {
		err = os.WriteFile(file, list, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	server := exec.Command("moto_server", "-H", "127.0.0.1", "-p", "0")
	server.Env = append(os.Environ(), "MOTO_AMIS_PATH="+file, "MOTO_ENABLE_AMI_VALIDATION=true", "AWS_EC2_METADATA_DISABLED=true")
	log, err := server.StderrPipe()
	if err == nil {
		err = server.Start()
	}
	if err != nil {
		t.Fatalf("starting moto (conda-forge's moto, flask and flask-cors): %v", err)
	}
	t.Cleanup(func() {
		_ = server.Process.Kill()
		_ = server.Wait()
	})
	var said strings.Builder
	for lines := bufio.NewScanner(log); lines.Scan(); {
		if _, address, ok := strings.Cut(lines.Text(), "Running on "); ok {
			go io.Copy(io.Discard, log) //nolint:errcheck // it ends with the server
			return moto(strings.Fields(address)[0])
		}
		fmt.Fprintln(&said, lines.Text())
	}
	t.Fatalf("moto has ended:\n%s", &said)
	return ""
}

// refusal is an error of EC2's.
type refusal struct {
	status        int
	code, message string
}

func (r *refusal) Error() string { return r.code + ": " + r.message }

func refuse(code, format string, args ...any) error {
	return &refusal{http.StatusBadRequest, code, fmt.Sprintf(format, args...)}
}

// send makes a call. moto reads the service and the region from the signature, which it does not check.
func (m moto) send(form url.Values) (*node, error) {
	form.Set("Version", "2016-11-15")
	request, err := http.NewRequest(http.MethodPost, string(m), strings.NewReader(form.Encode()))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	request.Header.Set("Authorization", "AWS4-HMAC-SHA256 Credential=test/20260101/"+Region+"/ec2/aws4_request, SignedHeaders=host, Signature=0")
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	reply := &node{}
	if err := xml.NewDecoder(response.Body).Decode(reply); err != nil {
		return nil, fmt.Errorf("moto answers %s with %s: %w", form.Get("Action"), response.Status, err)
	}
	if response.StatusCode != http.StatusOK {
		return nil, &refusal{response.StatusCode, reply.get("Errors", "Error", "Code"), reply.get("Errors", "Error", "Message")}
	}
	reply.walk(func(n *node) {
		if n.XMLName.Space = ""; len(n.Kids) > 0 {
			n.Text = ""
		}
	})
	return reply, nil
}

// ask is send with the names and values of the parameters in turn.
func (m moto) ask(action string, parameters ...string) (*node, error) {
	form := url.Values{"Action": {action}}
	for pair := range slices.Chunk(parameters, 2) {
		form.Set(pair[0], pair[1])
	}
	return m.send(form)
}

// node is an element of a reply. A nil one is empty.
type node struct {
	XMLName xml.Name
	Text    string  `xml:",chardata"`
	Kids    []*node `xml:",any"`
}

func element(name string, kids ...*node) *node {
	return &node{XMLName: xml.Name{Local: name}, Kids: kids}
}

// all gives the elements at a path.
func (n *node) all(path ...string) (found []*node) {
	if n == nil {
		return nil
	}
	if len(path) == 0 {
		return []*node{n}
	}
	for _, kid := range n.Kids {
		if kid.XMLName.Local == path[0] {
			found = append(found, kid.all(path[1:]...)...)
		}
	}
	return found
}

func (n *node) first(path ...string) *node {
	if found := n.all(path...); len(found) > 0 {
		return found[0]
	}
	return nil
}

func (n *node) get(path ...string) string {
	if found := n.first(path...); found != nil {
		return found.Text
	}
	return ""
}

// set gives a child a text, and returns n.
func (n *node) set(name, text string) *node {
	if n.first(name) == nil {
		n.Kids = append(n.Kids, element(name))
	}
	n.first(name).Text = text
	return n
}

// put replaces the children that have the new one's name.
func (n *node) put(kid *node) {
	n.drop(kid.XMLName.Local)
	n.Kids = append(n.Kids, kid)
}

func (n *node) drop(names ...string) {
	n.Kids = slices.DeleteFunc(n.Kids, func(kid *node) bool { return slices.Contains(names, kid.XMLName.Local) })
}

func (n *node) walk(visit func(*node)) {
	visit(n)
	for _, kid := range n.Kids {
		kid.walk(visit)
	}
}

func (n *node) clone() *node {
	c := &node{XMLName: n.XMLName, Text: n.Text}
	for _, kid := range n.Kids {
		c.Kids = append(c.Kids, kid.clone())
	}
	return c
}
