package command

import "github.com/kgen/kgen/cmd/kgen/internal/generate"

type generateCommand struct {
	Specs []string `arg:"" name:"spec" sep:"none" help:"Spec files, or folders of them."`
	Out   string   `required:"" placeholder:"DIR" help:"The package's folder, which is made if need be."`
	Check bool     `help:"Write nothing, and fail on a changed, missing or orphaned file."`
}

func (generateCommand) Help() string {
	return `The old files are replaced only once all new ones are ready. Files that kgen wrote earlier and no longer produces are removed. A file without kgen's header is never touched.

Examples:

	kgen generate kernels/kernels.yaml --out kernels
	kgen generate specs --out generated --check`
}

func (c generateCommand) Run() error {
	result, err := generate.Build(c.Out, c.Specs...)
	if err != nil {
		return err
	}
	if c.Check {
		return result.Check()
	}
	return result.Write()
}
