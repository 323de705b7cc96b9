package export

import (
	"cmp"
	"path/filepath"

	"consolas/deploy/view"
	"consolas/model"
)

// secretName names a secret for one use, "file" or "variable"; only a variable loses a file's last
// line end. The name depends on no other secret, so a later export cannot swap two.
func (v *draft) secretName(s model.Secret, use string) string {
	switch {
	case s.File != "":
		return view.Digested(v.app+"-"+filepath.Base(s.File), view.LongestLabel, v.relative(s.File), use)
	case s.Platform != "":
		return view.Digested(v.app+"-"+s.Platform+"-"+s.Key, view.LongestLabel, s.Platform, s.Key)
	}
	variables := view.Spell(s, func(string) string { return "" }, func(name string) string { return "-" + name })
	return view.Digested(v.app+variables, view.LongestLabel, s.Env, s.Template)
}

// shellValue is a shell's word for the operator's secret. It fails if the secret is missing.
func (v *draft) shellValue(s model.Secret) string {
	if s.File != "" {
		return `"$(cat ` + shellWord(v.relative(s.File)) + `)"`
	}
	return view.Spell(s, shellWord, func(name string) string { return `"${` + name + `?}"` })
}

// piped is a command line that gives the secret to a command's input, unseen in the list of processes.
func (v *draft) piped(s model.Secret, command string) string {
	return "value=" + v.shellValue(s) + ` && printf %s "$value" | ` + command
}

// item is the key of a platform's secret, where the platform has no secret without one.
func item(key string) string { return cmp.Or(key, "value") }
