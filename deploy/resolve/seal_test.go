package resolve

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"consolas/deploy/work"
	"consolas/model"
)

func variables(values map[string]string) func(string) (string, bool) {
	return func(name string) (string, bool) { value, set := values[name]; return value, set }
}

func sealed(t *testing.T, target *work.Target, id string, secrets Secrets) work.Prints {
	t.Helper()
	if err := Seal(target, id, secrets); err != nil {
		t.Fatal(err)
	}
	return target.Units[0].Prints
}

func differing(a, b work.Prints) []string {
	all := maps.Clone(a)
	maps.Copy(all, b)
	return slices.DeleteFunc(sortedKeys(all), func(name string) bool { return a[name] == b[name] })
}

func TestPrints(t *testing.T) {
	folder := t.TempDir()
	write(t, filepath.Join(folder, "key"), "k\n")
	target := resolved(t, folder, plainOffers+`component web {
		image = "w"  cpu = 1  limit memory = 1GiB  env MODE = ""  secret TOKEN = env("T")  link hp: hp  mount "/key" = secret(file("key"))
		sidecar proxy { image = "p"  secret TOKEN = template("a${T}") }
	}
	component hp { image = "h" }`)
	secrets := Secrets{Base: folder, Getenv: variables(map[string]string{"T": "1"})}
	first := sealed(t, target, "one", secrets)
	expect(t, "names", sortedKeys(first), `["arch","containers","env CONSOLAS_INSTANCE","env MODE","image","limit memory","link hp","mount /key","names",`+
		`"restart","secret TOKEN","secret TOKEN of sidecar proxy","secret at /key","sidecar proxy: env CONSOLAS_INSTANCE","sidecar proxy: image",`+
		`"sidecar proxy: link hp","size"]`)

	text, _ := json.Marshal(target)
	var stored work.Target
	if err := json.Unmarshal(text, &stored); err != nil {
		t.Fatal(err)
	}
	expect(t, "after JSON", differing(first, sealed(t, &stored, "one", secrets)), `[]`)
	expect(t, "another deployment", differing(first, sealed(t, target, "two", secrets)), `["secret TOKEN","secret TOKEN of sidecar proxy","secret at /key"]`)
	secrets.Getenv = variables(map[string]string{"T": "2"})
	expect(t, "another value", differing(first, sealed(t, target, "one", secrets)), `["secret TOKEN","secret TOKEN of sidecar proxy"]`)
}

// visit calls change for each plain value under v, after giving every list, map and pointer a member.
func visit(v reflect.Value, path string, change func(path string, v reflect.Value)) {
	switch v.Kind() {
	case reflect.Struct:
		for field, value := range v.Fields() {
			visit(value, path+"."+field.Name, change)
		}
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		visit(v.Elem(), path, change)
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		visit(v.Index(0), path, change)
	case reflect.Map:
		member := reflect.New(v.Type().Elem()).Elem()
		visit(member, path, change)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(reflect.ValueOf("key"), member)
	default:
		change(path, v)
	}
}

func TestEveryFieldHasAPrint(t *testing.T) {
	const secret = ".Containers.Secrets."
	without := []string{".Machine", ".Links", ".Uses", ".After", ".Follows", ".Prints"}
	var paths []string
	printsWith := func(changed string) work.Prints {
		target := &work.Target{Units: make([]work.Unit, 1)}
		u := &target.Units[0]
		paths = nil
		visit(reflect.ValueOf(u).Elem(), "", func(path string, v reflect.Value) {
			switch paths = append(paths, path); {
			case path != changed:
			case v.Kind() == reflect.String:
				v.SetString("x")
			case v.Kind() == reflect.Bool:
				v.SetBool(true)
			case v.CanInt():
				v.SetInt(1)
			default:
				v.SetUint(1)
			}
		})
		u.Containers[0].Secrets, u.Software = nil, nil
		return sealed(t, target, "id", Secrets{})
	}
	plain := printsWith("")
	for _, path := range slices.Clone(paths) {
		if strings.HasPrefix(path, secret) || strings.Contains(path, ".Secret.") {
			continue // a secret counts by its value, as TestPrints shows
		}
		if strings.HasPrefix(path, ".Software.") {
			continue // each run of a script has prints of its own
		}
		if changes := len(differing(plain, printsWith(path))) > 0; changes == slices.Contains(without, path) {
			t.Errorf("%s changes a print: %v", path, changes)
		}
	}
}

func TestAllMissingSecretsAreNamed(t *testing.T) {
	target := resolved(t, ".", plainOffers+`component a { image = "x"  replicas = 2  secret A = template("${SET}${B}${C}")  secret D = file("absent") }`)
	err := Seal(target, "id", Secrets{Getenv: variables(map[string]string{"SET": "hidden"})})
	const lead = `component "a" needs a secret: `
	want := lead + `cannot read "absent": no such file or directory` + "\n" + lead + `the variable "B" is not set` + "\n" + lead + `the variable "C" is not set`
	if err == nil || err.Error() != want {
		t.Errorf("got %v", err)
	}
}

func TestRead(t *testing.T) {
	s := Secrets{Base: t.TempDir(), Getenv: variables(map[string]string{"A": "$a\n", "EMPTY": ""})}
	write(t, filepath.Join(s.Base, "dos"), "a\r\nb\r\n")
	write(t, filepath.Join(s.Base, "wide"), "a\x00")
	write(t, filepath.Join(s.Base, "large"), strings.Repeat("a", MaxSecretBytes+1))
	for _, c := range []struct {
		secret      model.Secret
		variable    bool
		want, fault string
	}{
		{model.Secret{File: "dos"}, true, "a\r\nb", ""},
		{model.Secret{File: "dos"}, false, "a\r\nb\r\n", ""},
		{model.Secret{File: "wide"}, false, "a\x00", ""},
		{model.Secret{File: "wide"}, true, "", "zero byte"},
		{model.Secret{File: "large"}, false, "", "1 MiB"},
		{model.Secret{Template: "$$${A}${EMPTY}!"}, true, "$$a\n!", ""},
	} {
		if got, err := s.Read(c.secret, c.variable); got != c.want || (err == nil) != (c.fault == "") || err != nil && !strings.Contains(err.Error(), c.fault) {
			t.Errorf("%v: got %q, %v", c.secret, got, err)
		}
	}
}

func TestDigest(t *testing.T) {
	folder, seen := t.TempDir(), map[string]bool{}
	in := func(name string) string { return filepath.Join(folder, name) }
	for i, change := range []func() error{
		func() error { return os.WriteFile(in("a"), []byte("1"), 0o644) },
		func() error { return os.WriteFile(in("a"), []byte("2"), 0o644) },
		func() error { return os.Rename(in("a"), in("b")) },
		func() error { return os.Chmod(in("b"), 0o755) },
		func() error { return os.Mkdir(in("c"), 0o755) },
		func() error { return os.Symlink(".", in("d")) },
	} {
		if err := change(); err != nil {
			t.Fatal(err)
		}
		digest, err := Digest(folder)
		if err != nil || seen[digest] {
			t.Errorf("change %d goes unseen: %v", i, err)
		}
		seen[digest] = true
	}
	if digest, _ := Digest(in("d")); !seen[digest] {
		t.Error("the way to a folder changes its digest")
	}
	if err := os.Truncate(in("b"), MaxMountBytes+1); err != nil {
		t.Fatal(err)
	}
	if _, err := Digest(folder); err == nil || !strings.Contains(err.Error(), "256 MiB") {
		t.Errorf("got %v for too large a folder", err)
	}
}
