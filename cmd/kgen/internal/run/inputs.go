package run

import (
	"slices"
	"strings"

	"github.com/kgen/kgen/cmd/kgen/internal/usage"
)

// inputFlag returns the key of --input NAME=FILE among the workspace's arrays.
func inputFlag(name string) string { return "input " + name }

func (w *workspace) readInputs() {
	for _, input := range w.Inputs {
		switch name, path, _ := strings.Cut(input, "="); {
		case name == "" || path == "":
			w.ok(usage.Errorf("--input must be NAME=FILE, not %q", input))
		case slices.Contains(w.unused, name):
			w.ok(usage.Errorf("--input %s is given twice", name))
		default:
			w.unused, w.arrays[inputFlag(name)] = append(w.unused, name), w.readArray(inputFlag(name), path)
		}
	}
}

// needInput returns the flag of an array that a score, a message or a mask has.
func (w *workspace) needInput(owner, name string) string {
	if w.arrays[inputFlag(name)] == nil {
		w.ok(usage.Errorf("%s needs the array %s: add --input %[2]s=FILE", owner, name))
	}
	w.unused = slices.DeleteFunc(w.unused, func(given string) bool { return given == name })
	return inputFlag(name)
}

func (w *workspace) refuseUnused() {
	if len(w.unused) > 0 {
		w.ok(usage.Errorf("--input %s: no score, message or mask of this call has an array of that name", w.unused[0]))
	}
}
