package view

import (
	"strings"

	"consolas/model"
)

// Spell writes a secret that comes from the environment: its plain text one way and its variables another.
func Spell(s model.Secret, plain, named func(string) string) string {
	if s.Env != "" {
		return named(s.Env)
	}
	var all, text strings.Builder
	flush := func() {
		if text.Len() > 0 {
			all.WriteString(plain(text.String()))
			text.Reset()
		}
	}
	for rest := s.Template; rest != ""; {
		if inner, isVariable := strings.CutPrefix(rest, "${"); isVariable {
			flush()
			var name string
			name, rest, _ = strings.Cut(inner, "}")
			all.WriteString(named(name))
			continue
		}
		if strings.HasPrefix(rest, "$$") {
			rest = rest[1:]
		}
		text.WriteByte(rest[0])
		rest = rest[1:]
	}
	flush()
	return all.String()
}

// Word spells one word of a command, in which $(NAME) stands for the container's secret of that name.
func Word(word string, secrets map[string]model.Secret, plain, secret func(string) string) string {
	spelt := ""
	for at := 0; at < len(word); at++ {
		inner, opened := strings.CutPrefix(word[at:], "$(")
		if !opened {
			continue
		}
		name, rest, closed := strings.Cut(inner, ")")
		if _, isSecret := secrets[name]; closed && isSecret && IsIdentifier(name) {
			spelt, word, at = spelt+plain(word[:at])+secret(name), rest, -1
		}
	}
	return spelt + plain(word)
}
