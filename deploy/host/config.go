package host

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/kevinburke/ssh_config"
	"github.com/mattn/go-shellwords"
)

// options are what OpenSSH's configuration says of one host.
type options struct {
	alias  string
	values map[string][]string // by keyword in lower case, in the order met, with their quotes
}

// load reads the user's configuration and then the system's, or else the one file that is given.
func (o *options) load(file string) error {
	own := filepath.Join(home(), ".ssh")
	if file != "" {
		return o.read(o.path(file), own, 0)
	}
	for _, file := range []string{filepath.Join(own, "config"), "/etc/ssh/ssh_config"} {
		if err := o.read(file, filepath.Dir(file), 0); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func (o *options) read(file, base string, depth int) error {
	if depth > 16 {
		return errors.New("the files include each other")
	}
	text, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	config, err := ssh_config.DecodeBytes(disguise(string(text)))
	if err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	for _, block := range config.Hosts {
		applies := block.Matches(o.alias)
		for _, node := range block.Nodes {
			kv, ok := node.(*ssh_config.KV)
			if !ok {
				continue
			}
			// Value has lost its outer quotes, even where they belong to two words.
			kv.Comment = ""
			value := strings.Trim(strings.TrimPrefix(strings.TrimSpace(kv.String()), kv.Key), " =")
			switch key := strings.ToLower(kv.Key); {
			case key == "our-match":
				applies, err = o.match(words(value))
			case !applies:
			case key == "our-include":
				err = o.include(words(value), base, depth)
			default:
				o.set(key, value)
			}
			if err != nil {
				return fmt.Errorf("%s:%d: %w", file, kv.Pos().Line, err)
			}
		}
	}
	return nil
}

// disguise hides Include and Match from the parser, which would look for included files without
// regard to $HOME, and refuse the whole file for most kinds of Match.
func disguise(text string) []byte {
	var out []byte
	for line := range strings.Lines(strings.ReplaceAll(text, "\t", " ")) {
		line = strings.TrimSpace(line)
		if end := strings.IndexAny(line, " ="); end > 0 && (strings.EqualFold(line[:end], "include") || strings.EqualFold(line[:end], "match")) {
			out = append(out, "our-"...)
		}
		out = append(out, line+"\n"...)
	}
	return out
}

func (o *options) include(patterns []string, base string, depth int) error {
	for _, pattern := range patterns {
		if pattern = o.path(pattern); !filepath.IsAbs(pattern) {
			pattern = filepath.Join(base, pattern)
		}
		files, err := filepath.Glob(pattern)
		if err != nil {
			return err
		}
		for _, file := range files {
			if err := o.read(file, base, depth+1); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	return nil
}

// match decides a Match line. There is one pass over the files, which counts as the final one.
func (o *options) match(criteria []string) (bool, error) {
	subjects := map[string]string{
		"host": o.hostname(), "originalhost": o.alias, "user": o.user(), "localuser": operator(), "tagged": o.word("tag"),
	}
	for len(criteria) > 0 {
		name, negated := strings.CutPrefix(strings.ToLower(criteria[0]), "!")
		criteria = criteria[1:]
		holds := true
		if name != "all" && name != "final" && name != "canonical" {
			if len(criteria) == 0 {
				return false, fmt.Errorf("the criterion %q of Match needs a value", name)
			}
			if subject, ok := subjects[name]; ok {
				holds = matches(criteria[0], subject)
			} else if name == "exec" {
				holds = exec.Command("/bin/sh", "-c", o.expand(criteria[0])).Run() == nil
			} else {
				return false, fmt.Errorf("the criterion %q of Match is not supported", name)
			}
			criteria = criteria[1:]
		}
		if holds == negated {
			return false, nil
		}
	}
	return true, nil
}

func matches(patterns, subject string) bool {
	var block ssh_config.Host
	for text := range strings.SplitSeq(patterns, ",") {
		if pattern, err := ssh_config.NewPattern(text); err == nil {
			block.Patterns = append(block.Patterns, pattern)
		}
	}
	return block.Matches(subject)
}

func (o *options) set(key, value string) {
	// Of the two ways through a proxy, the one that is met first holds.
	proxied := len(o.values["proxyjump"])+len(o.values["proxycommand"]) > 0
	if value != "" && (!proxied || key != "proxyjump" && key != "proxycommand") {
		o.values[key] = append(o.values[key], value)
	}
}

// first gives the value that holds, as it was written.
func (o *options) first(key string) string { return cmp.Or(o.values[key]...) }

func (o *options) word(key string) string { return cmp.Or(words(o.first(key))...) }

func (o *options) hostname() string {
	name := strings.NewReplacer("%%", "%", "%h", o.alias).Replace(o.word("hostname"))
	return strings.ToLower(cmp.Or(name, o.alias))
}

func (o *options) port() string { return cmp.Or(o.word("port"), "22") }

func (o *options) user() string { return cmp.Or(o.word("user"), operator()) }

// expand fills in OpenSSH's tokens.
func (o *options) expand(text string) string {
	machine, _ := os.Hostname()
	short, _, _ := strings.Cut(machine, ".")
	return strings.NewReplacer("%%", "%", "%h", o.hostname(), "%p", o.port(), "%r", o.user(), "%n", o.alias,
		"%k", cmp.Or(o.word("hostkeyalias"), o.alias), "%d", home(), "%u", operator(), "%i", strconv.Itoa(os.Getuid()),
		"%l", machine, "%L", short).Replace(text)
}

func (o *options) path(text string) string {
	if rest, ok := strings.CutPrefix(text, "~/"); ok {
		text = "%d/" + rest
	}
	return o.expand(os.ExpandEnv(text))
}

// paths gives the files that some values name.
func (o *options) paths(values ...string) []string {
	var files []string
	for _, value := range values {
		for _, word := range words(value) {
			if word != "none" {
				files = append(files, o.path(word))
			}
		}
	}
	return files
}

// words splits a value at spaces outside quotes. One that cannot be split is one word.
func words(value string) []string {
	list, err := shellwords.Parse(value)
	if err != nil {
		return []string{value}
	}
	return list
}

func home() string {
	if dir := os.Getenv("HOME"); dir != "" {
		return dir
	}
	if u, err := user.Current(); err == nil {
		return u.HomeDir
	}
	return "/"
}

func operator() string {
	if u, err := user.Current(); err == nil {
		return u.Username
	}
	return os.Getenv("USER")
}
