package resolve

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"consolas/deploy/view"
	"consolas/model"
)

// MaxSecretBytes is the most that a secret's file may hold.
const MaxSecretBytes = 1 << 20

// Secrets reads the operator's secrets.
type Secrets struct {
	Base   string                                     // as in Options
	Getenv func(name string) (value string, set bool) // nil for the process's own environment
}

// Read gives a secret's value, for use as a variable or else as a file. Only a variable loses the
// line ends that a file ends in. An error names the reference, and never a value.
func (s Secrets) Read(secret model.Secret, variable bool) (string, error) {
	switch {
	case secret.Platform != "":
		return "", fmt.Errorf("the secret %q is the platform's, and cannot be read", secret.Platform)
	case secret.File != "":
		return readSecret(Path(s.Base, secret.File), variable)
	}
	lookup := s.Getenv
	if lookup == nil {
		lookup = os.LookupEnv
	}
	var missing []error
	value := view.Spell(secret, func(text string) string { return text }, func(name string) string {
		value, set := lookup(name)
		if !set {
			missing = append(missing, fmt.Errorf("the variable %q is not set", name))
		}
		return value
	})
	if len(missing) > 0 {
		return "", errors.Join(missing...)
	}
	return value, nil
}

func readSecret(file string, variable bool) (string, error) {
	f, err := os.Open(file)
	if err != nil {
		return "", fmt.Errorf("cannot read %w", plainly(err))
	}
	defer f.Close()
	content, err := io.ReadAll(io.LimitReader(f, MaxSecretBytes+1))
	switch value := string(content); {
	case err != nil:
		return "", fmt.Errorf("cannot read %w", plainly(err))
	case len(value) > MaxSecretBytes:
		return "", fmt.Errorf("the file %q has more than the %d MiB that a secret may have", file, MaxSecretBytes>>20)
	case !variable:
		return value, nil
	case strings.ContainsRune(value, 0):
		return "", fmt.Errorf("the file %q has a zero byte, which no variable can hold; mount it, or save it as UTF-8", file)
	default:
		return strings.TrimRight(value, "\r\n"), nil
	}
}
