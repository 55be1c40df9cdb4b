package command

import (
	"fmt"

	"github.com/alecthomas/kong"

	"github.com/kgen/kgen/cmd/kgen/internal/generate"
	"github.com/kgen/kgen/cmd/kgen/internal/usage"
)

type initCommand struct {
	Dir string `arg:"" help:"The new package's folder, inside a Go module."`
}

func (initCommand) Help() string {
	return `Writes a commented spec with a dtype, a mask and a fixed width, its schema for editors, and a file that makes "go generate" build the package. It never overwrites a file.

Example:

	kgen init kernels`
}

func (c initCommand) Run(ctx *kong.Context) error {
	if c.Dir == "" {
		return usage.Errorf("the folder's name is empty")
	}
	paths, err := generate.Init(c.Dir)
	if err != nil {
		return err
	}
	for _, path := range paths {
		fmt.Fprintln(ctx.Stdout, "wrote", path)
	}
	_, err = fmt.Fprintf(ctx.Stdout, `
Edit %s, then run in the module's root:

    go get -tool github.com/kgen/kgen/cmd/kgen
    go generate ./...
    go test ./...

Importing the package is enough for kgen's runtime to select its kernels.
`, paths[0])
	return err
}
