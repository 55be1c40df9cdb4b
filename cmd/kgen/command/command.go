// Package command is the program kgen. A program that calls [Main] and imports your package of kernels is a
// kgen that knows them. The flag --package builds just that, for one run.
package command

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/kgen/kgen/cmd/kgen/internal/spec"
	"github.com/kgen/kgen/cmd/kgen/internal/usage"
)

// commandLine lists the commands. Each has a file of its own, a Help method with
// an example, and a Run method that may take the *kong.Context for its Stdout and Stderr.
type commandLine struct {
	Generate generateCommand `cmd:"" help:"Generate a Go package from specs."`
	Init     initCommand     `cmd:"" help:"Start a package of kernels in your own module."`
	List     listCommand     `cmd:"" help:"List the variants, and which this machine can run."`
	Run      runCommand      `cmd:"" help:"Run one op on your own files."`
	Compare  compareCommand  `cmd:"" help:"Check hand-written kernels, and time them against the generated ones."`

	Version kong.VersionFlag `help:"Print the version."`
}

const (
	exitFailure = 1
	exitUsage   = 2
)

// Main runs the command line of the process, and ends it. --version prints version or, if that is empty, the main module's.
func Main(version string) {
	os.Exit(execute(version, os.Args[1:], os.Stdout, os.Stderr))
}

// execute runs one command line and returns the exit status. --help and --version end the process.
func execute(version string, args []string, stdout, stderr io.Writer) int {
	parser := kong.Must(&commandLine{},
		kong.Name("kgen"),
		kong.Description("Generate kernels for softmax, sparse products and sparse attention from YAML specs, and run them."),
		kong.Vars{"version": "kgen " + cmp.Or(version, builtVersion())},
		kong.Writers(stdout, stderr),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true}),
		kong.WithHyphenPrefixedParameters(true), // for --dim -2
	)
	pkg, rest, err := cutPackage(args)
	var ctx *kong.Context
	if err = cmp.Or(missingValue(parser.Model, args), err); err == nil && pkg == "" {
		if ctx, err = parser.Parse(args); err == nil {
			err = emptyFlag(ctx)
		}
	}
	status := 0
	switch {
	case err != nil:
		if failed, ok := errors.AsType[*kong.ParseError](err); ok {
			ctx = failed.Context
		}
		err = usage.Errorf("%w", err)
	case pkg != "":
		status, err = withPackage(pkg, rest, stdout, stderr)
	default:
		err = ctx.Run()
	}
	if err == nil {
		return status
	}

	if faults, ok := errors.AsType[spec.Errors](err); ok {
		fmt.Fprintln(stderr, faults) // file:line:column comes first, where editors look for it
		return exitFailure
	}
	fmt.Fprintln(stderr, "kgen:", err)
	if _, ok := errors.AsType[usage.Error](err); !ok {
		return exitFailure
	}
	command := "kgen"
	if ctx != nil && ctx.Selected() != nil {
		command = ctx.Selected().FullPath()
	}
	fmt.Fprintf(stderr, "Run \"%s --help\" for usage.\n", command)
	return exitUsage
}

// missingValue refuses "--out --check". As a value may start with a hyphen, kong
// would take the second flag for the value of the first.
func missingValue(app *kong.Application, args []string) error {
	takesValue := map[string]bool{}
	_ = kong.Visit(app, func(node kong.Visitable, next kong.Next) error { // the visitor has no errors
		if flag, ok := node.(*kong.Flag); ok && !flag.IsBool() {
			takesValue["--"+flag.Name] = true
		}
		return next(nil)
	})
	for i := 1; i < len(args) && args[i-1] != "--"; i++ {
		if takesValue[args[i-1]] && strings.HasPrefix(args[i], "--") {
			return fmt.Errorf("%s needs a value, but is followed by %s", args[i-1], args[i])
		}
	}
	return nil
}

// emptyFlag refuses --keep "$unset", which would otherwise pass for a flag that is not given.
func emptyFlag(ctx *kong.Context) error {
	for _, step := range ctx.Path {
		if step.Flag == nil {
			continue
		}
		value := ctx.FlagValue(step.Flag)
		if list, _ := value.([]string); value == "" || slices.Contains(list, "") {
			return fmt.Errorf("--%s is empty", step.Flag.Name)
		}
	}
	return nil
}

func builtVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
