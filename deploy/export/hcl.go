package export

import (
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"consolas/deploy/view"
)

// body is the inside of an HCL file or block. Its setters leave out what is empty.
type body struct {
	*hclwrite.Body
	filled *bool
}

func newHCL() (*hclwrite.File, body) {
	file := hclwrite.NewEmptyFile()
	return file, body{file.Body(), new(false)}
}

func (b body) block(kind string, labels ...string) body {
	if *b.filled {
		b.AppendNewline()
	}
	*b.filled = true
	return body{b.AppendNewBlock(kind, labels).Body(), new(false)}
}

func (b body) set(name string, tokens hclwrite.Tokens) body {
	*b.filled = true
	b.SetAttributeRaw(name, tokens)
	return b
}

func (b body) text(name, value string) body {
	if value == "" {
		return b
	}
	return b.set(name, hclText(value))
}

func (b body) texts(name string, values ...string) body {
	if len(values) == 0 {
		return b
	}
	each := make([]hclwrite.Tokens, len(values))
	for i, value := range values {
		each[i] = hclText(value)
	}
	return b.set(name, hclwrite.TokensForTuple(each))
}

func (b body) table(name string, values map[string]string) body {
	if len(values) == 0 {
		return b
	}
	return b.set(name, hclTable(values))
}

func hclTable(values map[string]string) hclwrite.Tokens {
	var entries []hclwrite.ObjectAttrTokens
	for _, key := range sortedKeys(values) {
		name := hclText(key)
		if view.IsIdentifier(key) && key != "for" {
			name = hclCode(key)
		}
		entries = append(entries, hclwrite.ObjectAttrTokens{Name: name, Value: hclText(values[key])})
	}
	return hclwrite.TokensForObject(entries)
}

func (b body) number(name string, value int64) body {
	return b.set(name, hclwrite.TokensForValue(cty.NumberIntVal(value)))
}

func (b body) flag(name string, value bool) body {
	return b.set(name, hclwrite.TokensForValue(cty.BoolVal(value)))
}

func (b body) flagIf(name string, value bool) body {
	if value {
		b.flag(name, true)
	}
	return b
}

// code sets an expression of our own. Users' text never goes through it.
func (b body) code(name, source string) body { return b.set(name, hclCode(source)) }

func hclCode(source string) hclwrite.Tokens {
	return hclwrite.Tokens{{Type: hclsyntax.TokenIdent, Bytes: []byte(source)}}
}

func hclText(value string) hclwrite.Tokens { return hclwrite.TokensForValue(cty.StringVal(value)) }

// uninterpolated keeps a second pass of HCL's templates, as Nomad makes over a task's config, from reading a text.
func uninterpolated(value string) string {
	// The plain escapes fail before a reference, and beside the two characters that the scanner treats apart.
	if strings.HasSuffix(value, "$") || strings.ContainsAny(value, "\r\ufeff") {
		return fullEscapes.Replace(value)
	}
	return plainEscapes.Replace(value)
}

var (
	plainEscapes = strings.NewReplacer("${", "$${", "%{", "%%{")
	fullEscapes  = strings.NewReplacer("$", `${"$"}`, "%", `${"%"}`, "\r", `${"\r"}`, "\ufeff", `${"\ufeff"}`)
)
