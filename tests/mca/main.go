// Mca prints how close the inner loops of some kernels come to the limit of the FMA units, in llvm-mca's models of
// some cores. It is for tuning a target whose hardware is not at hand, and its figures are no speeds.
// Run it from the module's root, with llvm-objdump and llvm-mca of LLVM 22 on the path, as make mca does.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"text/tabwriter"
)

var (
	match = flag.String("match", `^tile(_indexed.*|_dot)?_f32_`, "only the kernels whose name matches this regular expression")
	least = flag.Int("least", 16, "only the loops with so many FMAs")
	show  = flag.Bool("show", false, "print the loops too")
)

// A core is one of LLVM's models, and the FMAs that it starts in a cycle.
type core struct {
	name string
	fmas int
}

var targets = []struct {
	name, goarch, triple string
	cores                []core
}{
	{"neon", "arm64", "aarch64", []core{{"neoverse-n1", 2}, {"neoverse-v2", 4}}},
	// The model of Ice Lake lacks the second unit that most of its servers have, and that of Skylake has it.
	{"avx512", "amd64", "x86_64", []core{{"icelake-server", 1}, {"skylake-avx512", 2}, {"znver4", 1}}},
}

func main() {
	log.SetFlags(0)
	flag.Parse()
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	filter, err := regexp.Compile(*match)
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "kgen-mca-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, target := range targets {
		listing, err := disassemble(filepath.Join(scratch, target.name), target.goarch)
		if err != nil {
			return err
		}
		for _, l := range innerLoops(listing) {
			if !strings.HasSuffix(l.kernel, target.name) || !filter.MatchString(l.kernel) || l.fmas() < *least {
				continue
			}
			fmt.Fprintf(table, "%s\t%d FMAs in %d", l.kernel, l.fmas(), len(l.lines))
			for _, c := range target.cores {
				cycles, err := l.cycles(target.triple, c.name)
				if err != nil {
					return err
				}
				fmt.Fprintf(table, "\t%s %.0f%%", c.name, 100*float64(l.fmas())/float64(c.fmas)/cycles)
			}
			if fmt.Fprintln(table); *show {
				fmt.Fprintf(table, "    %s\n", strings.Join(l.lines, "\n    "))
			}
		}
	}
	return table.Flush()
}

// disassemble builds a program that links every kernel, and returns its listing.
func disassemble(program, goarch string) (string, error) {
	build := exec.Command("go", "test", "-c", "-o", program, "./generated")
	build.Env = append(os.Environ(), "GOOS=linux", "GOARCH="+goarch)
	if _, err := output(build); err != nil {
		return "", err
	}
	return output(exec.Command("llvm-objdump", "--disassemble", "--no-show-raw-insn", program))
}

func output(command *exec.Cmd) (string, error) {
	command.Stderr = os.Stderr
	text, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w", command.Args[0], err)
	}
	return string(text), nil
}

// cycles returns those of one round of the loop, in a model.
func (l loop) cycles(triple, model string) (float64, error) {
	const rounds = 200
	command := exec.Command("llvm-mca", "-mtriple="+triple, "-mcpu="+model, fmt.Sprint("-iterations=", rounds))
	command.Stdin = strings.NewReader(label + ":\n" + strings.Join(l.lines, "\n"))
	report, err := output(command)
	if err != nil {
		return 0, err
	}
	_, total, _ := strings.Cut(report, "Total Cycles:")
	total, _, _ = strings.Cut(total, "\n")
	cycles, err := strconv.ParseFloat(strings.TrimSpace(total), 64)
	return cycles / rounds, err
}
