// Bootstrap is "kgen generate" for kgen's own module. The kgen command imports
// the generated code, so it cannot be built to repair it; this one can.
//
// Usage:
//
//	bootstrap SPECS DIR
package main

import (
	"fmt"
	"os"

	"github.com/kgen/kgen/cmd/kgen/internal/generate"
)

func main() {
	if len(os.Args) != 3 {
		fmt.Fprintln(os.Stderr, "usage: bootstrap SPECS DIR")
		os.Exit(2)
	}
	result, err := generate.Build(os.Args[2], os.Args[1])
	if err == nil {
		err = result.Write()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
