package s3

import (
	"context"
	"os"
	"strings"
	"testing"
	"time"

	"consolas/deploy/state"
	"consolas/deploy/state/statetest"
)

const testLease = 9 * time.Second

func open(address, name string) (state.Store, error) {
	s := &store{}
	opened, err := Open(context.Background(), address, name)
	if err == nil {
		s = opened.(*store)
		s.lease = testLease
	}
	return s, err
}

func TestMain(m *testing.M) {
	statetest.Hold(open)
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			os.Unsetenv(name)
		}
	}
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test", "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull, "AWS_MAX_ATTEMPTS": "1",
	} {
		os.Setenv(name, value)
	}
	os.Exit(m.Run())
}

func TestAddresses(t *testing.T) {
	for address, want := range map[string]string{
		"s3://bucket":                       "s3://bucket/prod.json",
		"S3://bucket/a/b/?region=eu-west-1": "s3://bucket/a/b/prod.json",
		"s3://bucket/a?regoin=x":            `"regoin"`,
		"s3://bucket?profile=nobody":        "nobody",
		"s3://key:hush@bucket":              "without credentials",
		"s3://key:hush/hush@bucket":         "without credentials",
		"s3:///a":                           "s3://bucket/prefix",
		"https://bucket":                    "s3://bucket/prefix",
	} {
		s, err := Open(t.Context(), address, "prod")
		if err == nil && s.String() != want || err != nil && (!strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hush")) {
			t.Errorf("%s gave %v, %v; want %s", address, s, err, want)
		}
	}
}
