package command

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/kgen/kgen/cmd/kgen/internal/spec"
	"github.com/kgen/kgen/cmd/kgen/internal/userbuild"
)

// packageFlag is there for --help. The flag never reaches the parser, since a package also changes what the help lists.
type packageFlag struct {
	Package string `placeholder:"PKG" help:"Also see the dtypes, masks, formulas and kernels of this Go package, such as ./kernels. Needs the go command."`
}

// cutPackage takes --package off the command line of run or list.
func cutPackage(args []string) (pkg string, rest []string, err error) {
	if len(args) == 0 || args[0] != "run" && args[0] != "list" {
		return "", args, nil
	}
	rest = slices.Clone(args)
	for at := 1; at < len(rest) && rest[at] != "--"; at++ {
		flag, value, joined := strings.Cut(rest[at], "=")
		if flag != "--package" {
			continue
		}
		end := at + 1
		if !joined && end < len(rest) {
			value, end = rest[end], end+1
		}
		switch {
		case value == "":
			return "", nil, errors.New("--package is empty")
		case pkg != "":
			return "", nil, errors.New("--package is given twice: name one package that imports both")
		}
		pkg, rest, at = value, slices.Delete(rest, at, end), at-1
	}
	return pkg, rest, nil
}

const linkedMain = `package main

import (
	_ %q

	"` + spec.Module + `/cmd/kgen/command"
)

func main() { command.Main("") }
`

// afterRuntime makes the package register after the built-in one, so that its definition of a name wins.
const afterRuntime = `package %s

import _ "` + spec.Module + `/runtime"
`

// withPackage builds the kgen of the package's module with that package linked in, and runs a command line with it.
func withPackage(pattern string, args []string, stdout, stderr io.Writer) (status int, err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	pkg, err := userbuild.Find(ctx, pattern)
	switch {
	case err != nil:
		return 0, err
	case pkg.Name == "main":
		return 0, fmt.Errorf("%s is a program, which nothing can import: name the package that has the kernels", pattern)
	}
	scratch, err := os.MkdirTemp("", "kgen-package-")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(scratch)
	const folder = "kgenlinked" // inside the package's, from where even an internal one can be imported
	overlay, err := pkg.Overlay(scratch, map[string][]byte{
		folder + ".go":                   fmt.Appendf(nil, afterRuntime, pkg.Name),
		filepath.Join(folder, "main.go"): fmt.Appendf(nil, linkedMain, pkg.Path),
	})
	if err != nil {
		return 0, err
	}
	program := filepath.Join(scratch, "kgen.exe")
	if _, err := userbuild.Go(ctx, "build", "-buildvcs=false", "-ldflags=-s", "-overlay", overlay, "-o", program, pkg.Path+"/"+folder); err != nil {
		if !userbuild.CanImport(ctx, "cmd/kgen/command") {
			return 0, fmt.Errorf("--package needs kgen as a tool of the module: run go get -tool %s/cmd/kgen", spec.Module)
		}
		return 0, fmt.Errorf("cannot build kgen with %s:\n%w", pkg.Path, err)
	}
	linked := exec.CommandContext(ctx, program, args...)
	linked.Stdin, linked.Stdout, linked.Stderr = os.Stdin, stdout, stderr
	err = linked.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
		return exit.ExitCode(), nil // it has given its own message
	}
	return 0, err
}
