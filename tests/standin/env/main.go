// Command env builds the GPU stand-in, and prints the shell commands that make kgen use it:
//
//	eval "$(go run ./tests/standin/env)"
package main

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/kgen/kgen/tests/standin"
)

func main() {
	environment, err := standin.Build()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	for _, name := range slices.Sorted(maps.Keys(environment)) {
		fmt.Printf("export %s='%s'\n", name, strings.ReplaceAll(environment[name], "'", `'\''`))
	}
}
