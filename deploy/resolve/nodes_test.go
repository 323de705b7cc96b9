package resolve

import (
	"slices"
	"strings"
	"testing"
)

func TestKubernetesRefusesWhatItCannotRunOn(t *testing.T) {
	const spec = "deploy { platform = \"kubernetes\" }\ncomponent a { image = \"a\" }\n"
	for offers, want := range map[string]string{
		plainOffers: "not on the local engine",
		`machine tiny { cpu = 1  memory = 1GiB  price = 1  ssh = "root@a" }`: `"tiny" has 1024 MiB`,
	} {
		p, config := spread(t, t.TempDir(), spec+offers)
		if target, notes := Target(p, config, Options{}); target != nil || !strings.Contains(notes[0].Message, want) {
			t.Errorf("%s gives %v, not %q", offers, notes, want)
		}
	}
}

func TestKubernetesNamesAreLabels(t *testing.T) {
	target := resolved(t, t.TempDir(), servers+"deploy { platform = \"kubernetes\" }\ncomponent my_db { image = \"a\" }")
	if names := target.Units[0].Names; !slices.Contains(names, "my-db") || slices.Contains(names, "my_db") {
		t.Errorf("the names are %q", names)
	}
}
