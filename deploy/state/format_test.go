package state

import (
	"encoding/json"
	"fmt"
	"os"
	"testing"

	"consolas/deploy/plan"
)

// The samples have every member of their released formats, and are never edited.
func TestReleasedFormatsOpenWhole(t *testing.T) {
	for file, again := range map[string]func([]byte) ([]byte, error){
		"testdata/state-1.json": func(data []byte) ([]byte, error) {
			s, err := Decode(data)
			if err != nil {
				return nil, err
			}
			return new(Encoder).Encode(s)
		},
		"testdata/plan-1.json": func(data []byte) ([]byte, error) {
			p, err := plan.Decode(data)
			if err != nil {
				return nil, err
			}
			return p.Encode()
		},
	} {
		sample, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		written, err := again(sample)
		if err != nil {
			t.Fatalf("%s: %v", file, err)
		}
		kept := leaves(written, "", map[string]string{})
		for path, value := range leaves(sample, "", map[string]string{}) {
			if kept[path] != value {
				t.Errorf("%s: %s was %s, and is %q", file, path, value, kept[path])
			}
		}
	}
}

// leaves gives the plain values of a JSON text, by their paths.
func leaves(data json.RawMessage, path string, all map[string]string) map[string]string {
	var object map[string]json.RawMessage
	var array []json.RawMessage
	if json.Unmarshal(data, &object) != nil && json.Unmarshal(data, &array) != nil {
		all[path] = string(data)
	}
	for name, value := range object {
		leaves(value, path+"."+name, all)
	}
	for i, value := range array {
		leaves(value, fmt.Sprintf("%s[%d]", path, i), all)
	}
	return all
}
