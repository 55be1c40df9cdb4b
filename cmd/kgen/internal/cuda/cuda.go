// Package cuda renders the CUDA templates for the variants of a plan.
package cuda

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"text/template"

	"github.com/Masterminds/sprig/v3"

	"github.com/kgen/kgen/cmd/kgen/internal/plan"
	"github.com/kgen/kgen/cmd/kgen/internal/spec"
	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/templates"
)

// file is what a template sees.
type file struct {
	Family   string
	Dtypes   map[string]*spec.Dtype // by name
	Variants []*plan.Variant
}

// distinct returns what of gives for the file's variants, each once and without the zero value.
func distinct[T comparable](f *file, of func(*plan.Variant) T) (all []T) {
	for _, v := range f.Variants {
		if t := of(v); t != *new(T) && !slices.Contains(all, t) {
			all = append(all, t)
		}
	}
	return all
}

// TemplateArguments returns those with which a variant instantiates the function of its operation.
func (*file) TemplateArguments(v *plan.Variant) string {
	variant := fmt.Sprintf("dtype_%s, %d, %d", v.Out.Name, v.Dim, v.Unroll)
	if v.In != v.Out {
		variant += ", dtype_" + v.In.Name
	}
	arguments := []string{"Variant<" + variant + ">"}
	if v.HasMessage() {
		arguments = append(arguments, "message_"+v.Source.Name)
	}
	if v.Has(abi.Transposed) {
		arguments = append(arguments, "true")
	}
	if score := v.Score(); score != nil {
		arguments = append(arguments, "score_"+score.Name)
	}
	if v.Mask != nil {
		arguments = append(arguments, "mask_"+v.Mask.Name)
	}
	return strings.Join(arguments, ", ")
}

// Render returns the bodies of the .cu files by name: one for each family of ops.
func Render(variants []*plan.Variant) (map[string][]byte, error) {
	parsed, err := template.New("").Funcs(sprig.HermeticTxtFuncMap()).Funcs(dtypeFunctions).ParseFS(templates.Files, "*")
	if err != nil {
		return nil, fmt.Errorf("reading the CUDA templates: %w", err)
	}
	files := map[string]*file{}
	for _, v := range variants {
		name := v.Family() + ".cu"
		if files[name] == nil {
			files[name] = &file{Family: v.Family(), Dtypes: map[string]*spec.Dtype{}}
		}
		f := files[name]
		f.Dtypes[v.In.Name], f.Dtypes[v.Out.Name], f.Variants = v.In, v.Out, append(f.Variants, v)
	}
	bodies := map[string][]byte{}
	for name, f := range files {
		var body bytes.Buffer
		if err := parsed.ExecuteTemplate(&body, name+".tmpl", f); err != nil {
			return nil, fmt.Errorf("generating %s: %w", name, err)
		}
		// A checkout with Windows line endings gives the same files.
		bodies[name] = bytes.ReplaceAll(body.Bytes(), []byte("\r\n"), []byte("\n"))
	}
	return bodies, nil
}
