package spec

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/kgen/kgen/specs"
)

func compileSchema(t *testing.T) *jsonschema.Schema {
	t.Helper()
	var document any
	if err := json.Unmarshal(specs.Schema, &document); err != nil {
		t.Fatal(err)
	}
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("schema.json", document); err != nil {
		t.Fatal(err)
	}
	return compiler.MustCompile("schema.json")
}

func validate(t *testing.T, schema *jsonschema.Schema, content string) error {
	t.Helper()
	text, err := yaml.YAMLToJSON([]byte(content))
	if err != nil {
		t.Fatal(err)
	}
	instance, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return schema.Validate(instance)
}

func TestSchemaAndReaderAgreeOnSpecs(t *testing.T) {
	cases := []string{documented(t, "yaml"), "dtypes:\nmasks:\nkernels:\n", maskSpec("params: n, keep: {from: 0, to: n}")}
	for _, f := range shapeFaults {
		cases = append(cases, f.spec)
	}
	for _, n := range []int{-1, 0, 1, 8, 9, 12, 13, 31, 32, 33, 64, 65, 1024, 1056, 4096, 4097} {
		cases = append(cases, entrySpec(fmt.Sprint("op: spmm, dtype: f32, dim: ", n)))
		for _, key := range tuneKeys {
			cases = append(cases, entrySpec(fmt.Sprintf("op: spmm, dtype: f32, tune: {%s: %d}", key, n)))
		}
	}
	for _, name := range []string{"a", "A_1", "a__b", "1a", "é", strings.Repeat("A", 32), strings.Repeat("A", 33)} {
		cases = append(cases, "masks: {"+name+": {"+keepAll+"}}", maskSpec("go: "+name+", "+keepAll), maskSpec("params: ["+name+"], "+keepAll))
	}
	schema := compileSchema(t)
	for _, content := range cases {
		_, read := loadText(content)
		if validated := validate(t, schema, content); (read == nil) != (validated == nil) {
			t.Errorf("%s\nreader: %v\nschema: %v", content, read, validated)
		}
	}
	for _, builtin := range newReader().builtins(nil) {
		if err := validate(t, schema, string(builtin.data)); err != nil {
			t.Errorf("%s: %v", builtin.name, err)
		}
	}
}

func TestSchemaAndReaderKnowTheSameWords(t *testing.T) {
	root := compileSchema(t)
	either := root.Properties["dtypes"].AdditionalProperties.(*jsonschema.Schema)
	dtype, quantized := either.Else.Ref, either.Then.Ref
	mask := root.Properties["masks"].AdditionalProperties.(*jsonschema.Schema).Ref
	entry := root.Properties["kernels"].Items.(*jsonschema.Schema).Ref
	want := map[*jsonschema.Schema][]string{
		root: sectionKeys, dtype: dtypeKeys, mask: maskKeys, entry: entryKeys, quantized: quantizedKeys,
		quantized.Properties["packing"]:                                           packingNames,
		mask.Properties["keep"].AnyOf[0].Ref:                                      rangeKeys,
		root.Properties["scores"].AdditionalProperties.(*jsonschema.Schema).Ref:   scoreKeys,
		root.Properties["messages"].AdditionalProperties.(*jsonschema.Schema).Ref: messageKeys,
		entry.Properties["tune"].Ref:                                              tuneKeys,
		entry.Properties["op"].AnyOf[0]:                                           spell(ops),
		dtype.Properties["specials"]:                                              specialsNames,
		dtype.Properties["overflow"]:                                              overflowNames,
	}
	for key, valid := range map[string][]string{"out": spell(outs), "reduce": spell(reduces), "combine": spell(combines), "axis": spell(axes), "target": spell(targets)} {
		want[entry.Properties[key].AnyOf[0]] = valid
		want[entry.Properties[key].AnyOf[1].Items.(*jsonschema.Schema)] = valid
	}
	for schema, words := range want {
		got := slices.Collect(maps.Keys(schema.Properties))
		if schema.Enum != nil {
			for _, value := range schema.Enum.Values {
				got = append(got, value.(string))
			}
		}
		if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(words))) {
			t.Errorf("%s has %v, the reader %v", schema.Location, got, words)
		}
	}
}
