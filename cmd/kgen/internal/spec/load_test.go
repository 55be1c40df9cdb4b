package spec

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/kgen/kgen/runtime/abi"
)

const builtinFolder = "../../../../specs"

// loadText reads content as a user's only spec, s.yaml. It hides the built-in
// kernel files, so that a name added to one cannot clash with a test's.
func loadText(content string) (*Spec, error) {
	r := newReader()
	core := slices.DeleteFunc(r.builtins(nil), func(src source) bool {
		return src.name != "<built-in>/dtypes.yaml" && src.name != "<built-in>/masks.yaml"
	})
	return r.read(append(core, source{name: "s.yaml", data: []byte(content)}))
}

func mustLoad(t testing.TB, content string) *Spec {
	t.Helper()
	s, err := loadText(content)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// documented returns the first block in a language from the reference page.
func documented(t testing.TB, language string) string {
	t.Helper()
	page, err := os.ReadFile("../../../../docs/specs.md")
	if err != nil {
		t.Fatal(err)
	}
	return regexp.MustCompile("(?s)```" + language + "\n(.*?)```").FindStringSubmatch(strings.ReplaceAll(string(page), "\r", ""))[1]
}

func writeFiles(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func (s *Spec) dtypeNamed(name string) *Dtype {
	return s.Dtypes[slices.IndexFunc(s.Dtypes, func(d *Dtype) bool { return d.Name == name })]
}

func (s *Spec) maskNamed(name string) *Mask {
	return s.Masks[slices.IndexFunc(s.Masks, func(m *Mask) bool { return m.Name == name })]
}

func TestDocumentedExample(t *testing.T) {
	s := mustLoad(t, documented(t, "yaml"))
	e2m5, strided := s.dtypeNamed("e2m5"), s.maskNamed("strided")
	if want := (Dtype{Definition: Definition{Name: "e2m5", Go: "E2M5", Pos: e2m5.Pos}, Exponent: 2, Mantissa: 5, Bias: 1, Specials: abi.NaNOnly, Saturate: true}); *e2m5 != want {
		t.Errorf("got %+v, want %+v", *e2m5, want)
	}
	if got := strided.Go + " " + strided.Expression(); got != "Strided max(0,(row-$0))..row; (row%$1)..row step $1 when (row>$0)" {
		t.Errorf("got %s", got)
	}
	same, all := []Out{SameOut}, []abi.Target{abi.AVX2, abi.AVX512, abi.NEON, abi.CUDA}
	want := []Entry{{
		Op: SpMM, Dtypes: []*Dtype{F32, e2m5}, Outs: same, Reduces: []abi.Reduce{abi.Sum, abi.Max}, Targets: all, Dims: []int{48, 0},
		Patterns: []Pattern{{Name: "csr"}}, Tune: Tune{Prefetch: new(8)}, Pos: Pos{"s.yaml", 12, 5, "  - op: spmm"},
	}, {
		Op: Softmax, Dtypes: []*Dtype{s.dtypeNamed("bf16")}, Outs: same, Axes: []Axis{LastAxis}, Targets: all, Dims: []int{0},
		Patterns: []Pattern{{"causal", s.maskNamed("causal")}, {"strided", strided}}, Pos: Pos{"s.yaml", 17, 5, "  - op: softmax"},
	}}
	if !reflect.DeepEqual(s.Entries, want) {
		t.Errorf("got  %+v\nwant %+v", s.Entries, want)
	}
}

func TestFilesAsPeopleHaveThem(t *testing.T) {
	const plain = "kernels:\n  - op: sddmm\n    dtype: f32\n    dim: [8, 16]\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	if err != nil {
		t.Fatal(err)
	}
	want := []Entry{{
		Op: SDDMM, Dtypes: []*Dtype{F32}, Outs: []Out{SameOut}, Combines: []abi.Combine{abi.Dot},
		Targets: []abi.Target{abi.AVX2, abi.AVX512, abi.NEON, abi.CUDA}, Dims: []int{8, 16}, Patterns: []Pattern{{Name: "csr"}},
	}}
	for name, content := range map[string]string{
		"plain":            plain,
		"CRLF":             strings.ReplaceAll(plain, "\n", "\r\n"),
		"CR":               strings.ReplaceAll(plain, "\n", "\r"),
		"no-break spaces":  strings.ReplaceAll(plain, " ", "\u00a0"),
		"BOM":              "\uFEFF" + plain,
		"UTF-16":           utf16,
		"Latin-1 comment":  "# caf\xe9\n" + plain,
		"no final newline": strings.TrimSpace(plain),
		"tabs":             "kernels:\t\n\t\n\t# note\n  -\top:\tsddmm\t# note\n    dtype:\tf32\n    dim: [8,\t16]\n",
		"JSON":             "{\n\t\"kernels\": [\n\t\t{\"op\":\"sddmm\",\"dtype\":\"f32\",\"dim\":[8,16]}\n\t]\n}",
		"empty documents":  "%YAML 1.2\n---\n---\n# nothing\n---\n" + plain + "...\n---\n",
		"blank sections":   "dtypes:\nmasks:\n" + plain,
		"repeats":          "kernels:\n- {op: [sddmm, sddmm], dtype: [f32, f32], dim: [8, 16, 8]}",
		"merge":            "kernels:\n- dim: [&n 8, 16, *n]\n  <<: {op: sddmm, dtype: f32, dim: 4}",
	} {
		t.Run(name, func(t *testing.T) {
			got := mustLoad(t, content).Entries
			for i := range got {
				got[i].Pos = Pos{}
			}
			if !reflect.DeepEqual(got, want) {
				t.Errorf("got %+v", got)
			}
		})
	}
	for _, content := range []string{"", "\uFEFF", "# nothing\n", "---\n"} {
		if s := mustLoad(t, content); len(s.Entries) != 0 {
			t.Errorf("%q has entries", content)
		}
	}
}

func TestAsManyEntriesAsFitAreRead(t *testing.T) {
	for _, content := range []string{
		"kernels:\n" + numbered("- op: spmm\n  dtype: f32\n  dim: %d\n", maxCombinations/2),
		"kernels: [\n" + numbered("  {\n    op: spmm,\n    dtype: f32,\n    dim: %d},\n", maxCombinations/2) + "]",
	} {
		if got := len(mustLoad(t, content).Entries); got != maxCombinations/2 {
			t.Errorf("got %d entries", got)
		}
	}
}

func TestFolder(t *testing.T) {
	dir := writeFiles(t, map[string]string{
		"a.YML":      "kernels: [{op: spmm, dtype: from_b}]",
		"b.yaml":     "dtypes: {from_b: {exponent: 3, mantissa: 4}}",
		".#b.yaml":   "]",
		"notes.txt":  "]",
		"sub/c.yaml": "]",
	})
	want := []string{filepath.Join(dir, "a.YML"), filepath.Join(dir, "b.yaml")}
	s, err := Load(dir, want[1])
	if err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(s.Files, want) || len(s.Entries) != 1 || s.Entries[0].Dtypes[0].Go != "FromB" {
		t.Errorf("got %+v", s)
	}
	for _, path := range []string{t.TempDir(), filepath.Join(dir, "absent.yaml")} {
		if _, err := Load(path); err == nil || !strings.HasPrefix(err.Error(), path+": ") {
			t.Errorf("%s: got %v", path, err)
		}
	}
}

func TestBuiltinsAreImportedExceptFromTheirOwnFolder(t *testing.T) {
	edited := func(module string) string {
		return filepath.Join(writeFiles(t, map[string]string{
			"go.mod":            "module " + module,
			"specs/dtypes.yaml": "dtypes: {f16: {go: Half, exponent: 5, mantissa: 10}}",
			"specs/masks.yaml":  "",
		}), "specs")
	}
	copied := edited(Module)
	if s, err := Load(copied); err != nil || len(s.Dtypes) != 1 || s.Dtypes[0].Go != "Half" || s.Dtypes[0].Imported || len(s.Masks) != 0 {
		t.Errorf("a copy of the repository: got %+v, %v", s, err)
	}
	if s, err := Load(filepath.Join(copied, "dtypes.yaml")); err != nil || s.dtypeNamed("f16").Imported || !s.maskNamed("causal").Imported {
		t.Errorf("one file of it: got %+v, %v", s, err)
	}
	if _, err := Load(edited("example.com/other")); err == nil || !strings.Contains(err.Error(), `clashes with the built-in dtype "f16"`) {
		t.Errorf("another module: got %v", err)
	}
	if s, err := Load(builtinFolder); err != nil || s.dtypeNamed("bf16").Imported || s.maskNamed("window").Imported {
		t.Errorf("this repository: got %+v, %v", s, err)
	}
}
