package gcetest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"

	"google.golang.org/api/compute/v1"
)

// document is Google's description of the API.
type document struct {
	BasePath   string
	Parameters map[string]*schema
	Schemas    map[string]*schema
	Resources  map[string]struct{ Methods map[string]*method }
}

type method struct {
	ID, HTTPMethod, Path string
	Parameters           map[string]*schema
	Request, Response    *schema
}

// schema describes a value or a parameter.
type schema struct {
	Ref                             string `json:"$ref"`
	Type, Format, Pattern, Location string
	Required, ReadOnly              bool
	Enum                            []string
	Properties                      map[string]*schema
	Items, AdditionalProperties     *schema
	Annotations                     struct{ Required []string } // the methods that need it
}

// discovery reads the document that lies beside the SDK's source, which was generated from it.
var discovery = sync.OnceValues(func() (*document, error) {
	f := runtime.FuncForPC(reflect.ValueOf(compute.NewService).Pointer())
	source, _ := f.FileLine(f.Entry())
	text, err := os.ReadFile(filepath.Join(filepath.Dir(source), "compute-api.json"))
	if err != nil {
		return nil, err
	}
	d := &document{}
	return d, json.Unmarshal(text, d)
})

// route finds a request's method among those named, and gives its parameters.
func (d *document) route(r *http.Request, ids []string) (*method, map[string]string, error) {
	path, _ := strings.CutPrefix(r.URL.Path, d.BasePath)
	for _, id := range ids {
		resource, name, _ := strings.Cut(id, ".")
		m := d.Resources[resource].Methods[name]
		if m == nil {
			return nil, nil, fmt.Errorf("the API has no method %s", id)
		}
		if values := match(m.Path, path); values != nil && m.HTTPMethod == r.Method {
			for name := range r.URL.Query() {
				if p := m.Parameters[name]; p != nil && p.Location != "query" {
					return nil, nil, fmt.Errorf("%s belongs in the path", name)
				}
				values[name] = r.URL.Query().Get(name)
			}
			return m, values, d.checkParameters(m, values)
		}
	}
	return nil, nil, errors.New("no such method is served")
}

func match(template, path string) map[string]string {
	want, have, values := strings.Split(template, "/"), strings.Split(path, "/"), map[string]string{}
	if len(want) != len(have) {
		return nil
	}
	for i, part := range want {
		if strings.HasPrefix(part, "{") {
			values[strings.Trim(part, "{}")] = have[i]
		} else if part != have[i] {
			return nil
		}
	}
	return values
}

func (d *document) checkParameters(m *method, values map[string]string) error {
	for name, p := range m.Parameters {
		if p.Required && values[name] == "" {
			return fmt.Errorf("the parameter %s is missing", name)
		}
	}
	for name, value := range values {
		p := m.Parameters[name]
		if p == nil {
			p = d.Parameters[name]
		}
		if p == nil {
			return fmt.Errorf("there is no parameter %s", name)
		}
		if err := p.checkText(name, value); err != nil {
			return err
		}
	}
	return nil
}

var patterns sync.Map // compiled, by their text

func fits(pattern, text string) bool {
	compiled, ok := patterns.Load(pattern)
	if !ok {
		compiled, _ = patterns.LoadOrStore(pattern, regexp.MustCompile("^(?:"+pattern+")$"))
	}
	return compiled.(*regexp.Regexp).MatchString(text)
}

func (s *schema) checkText(at, text string) error {
	_, notNumber := strconv.ParseFloat(text, 64)
	switch {
	case s.Pattern != "" && !fits(s.Pattern, text):
		return fmt.Errorf("%s is %q, and must match %s", at, text, s.Pattern)
	case s.Enum != nil && !slices.Contains(s.Enum, text):
		return fmt.Errorf("%s is %q, and must be one of %q", at, text, s.Enum)
	case strings.Contains(s.Format, "int") && notNumber != nil:
		return fmt.Errorf("%s is %q, and must be a number", at, text)
	}
	return nil
}

// checkBody checks a request to a method or, with no method, a reply.
func (d *document) checkBody(s *schema, body []byte, method string) error {
	if s == nil {
		if len(bytes.TrimSpace(body)) > 0 {
			return errors.New("it takes no body")
		}
		return nil
	}
	var value any
	if err := json.Unmarshal(body, &value); err != nil {
		return err
	}
	return d.check(s, value, s.Ref, method)
}

func (d *document) check(s *schema, value any, at, method string) error {
	if s.ReadOnly && method != "" {
		return fmt.Errorf("%s is for output only", at)
	}
	if s.Ref != "" {
		s = d.Schemas[s.Ref]
	}
	switch v := value.(type) {
	case string:
		if s.Type == "string" {
			return s.checkText(at, v)
		}
	case bool:
		if s.Type == "boolean" {
			return nil
		}
	case float64:
		if s.Type == "integer" || s.Type == "number" {
			return nil
		}
	case []any:
		if s.Type == "array" {
			var problems []error
			for _, item := range v {
				problems = append(problems, d.check(s.Items, item, at+"[]", method))
			}
			return errors.Join(problems...)
		}
	case map[string]any:
		if s.Type == "object" {
			return d.checkObject(s, v, at, method)
		}
	}
	return fmt.Errorf("%s is %v, and must be of the type %s", at, value, s.Type)
}

func (d *document) checkObject(s *schema, object map[string]any, at, method string) error {
	var problems []error
	for name, p := range s.Properties {
		if object[name] == nil && slices.Contains(p.Annotations.Required, method) {
			problems = append(problems, fmt.Errorf("%s.%s is missing", at, name))
		}
	}
	for name, value := range object {
		switch {
		case s.Properties[name] != nil:
			problems = append(problems, d.check(s.Properties[name], value, at+"."+name, method))
		case s.AdditionalProperties != nil:
			problems = append(problems, d.check(s.AdditionalProperties, value, at+"."+name, method))
		default:
			problems = append(problems, fmt.Errorf("%s has no field %s", at, name))
		}
	}
	return errors.Join(problems...)
}
