package cloud

import (
	"testing"

	"consolas/model"
)

func TestSystem(t *testing.T) {
	for needed, want := range map[string]string{
		"": "debian 12", "linux": "debian 12", "Debian 11.4": "debian 11", "ubuntu": "ubuntu 24.04", "ubuntu 22": "ubuntu 22.04",
		"ubuntu 22.04.3": "ubuntu 22.04", "fedora 40": "", "windows": "",
	} {
		if got, err := System(model.ParseOS(needed)); got.String() != want || (err != nil) != (want == "") {
			t.Errorf("%q gives %v, %v; want %q", needed, got, err, want)
		}
	}
}
