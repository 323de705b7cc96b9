package state

import (
	"reflect"
	"strings"
	"testing"

	"consolas/deploy/work"
)

func TestRoundTrips(t *testing.T) {
	s := &State{Format: Format, Deployment: work.Deployment{App: "shop", Name: "default", ID: "0badcafe"}}
	target := func(id string) *work.Target { return &work.Target{Machines: []work.Machine{{ID: id}}} }
	var e Encoder
	for i, change := range []func(){
		func() {},
		func() { s.Pending = &Pending{Target: target("a")} },
		func() { s.Members = []Member{{Machine: work.Machine{ID: "a"}, Stage: Joined}} },
		func() { s.Applied, s.Pending = s.Pending.Target, nil },
		func() { s.Pending = &Pending{Target: target("b")} },
	} {
		change()
		data, err := e.Encode(s)
		if err != nil {
			t.Fatal(err)
		}
		if read, err := Decode(data); err != nil || !reflect.DeepEqual(read, s) {
			t.Errorf("after change %d: %v in\n%s", i, err, data)
		}
	}
}

func TestRefusedStates(t *testing.T) {
	for text, want := range map[string]string{
		`{"state_format": 2, "serial": "other"}`: "use a newer one", `{"state_format": 1`: "damaged", `{}`: "not a state",
	} {
		if _, err := Decode([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
