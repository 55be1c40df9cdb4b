package eval_test

import (
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/sys/cpu"

	"github.com/kgen/kgen/cmd/kgen/internal/formula"
	"github.com/kgen/kgen/cmd/kgen/internal/isa"
	"github.com/kgen/kgen/cmd/kgen/internal/simd"
	"github.com/kgen/kgen/cmd/kgen/internal/simd/code"
	"github.com/kgen/kgen/cmd/kgen/internal/simd/eval"
	"github.com/kgen/kgen/runtime/abi"
)

// A job is a formula with the values of its variables. It runs as a kernel whose one argument points to all of them.
type job struct {
	text    string
	compute abi.Dtype
	arrays  map[string][]float64 // x, y, i and j are as long as the result; p, d and e have one value
	starved bool                 // it has so few registers that it spills

	scope   *formula.Scope
	root    *formula.Node
	results map[abi.Target][]float64
}

var tableSizes = map[string][]int{"floats": {3, 5, 7}, "ints": {11, 2}, "list": {9}}

func (j *job) parse(t *testing.T) {
	j.scope = formula.NewScope(formula.Kernels)
	for typ, names := range map[formula.Type][4]string{formula.Float: {"x", "y", "p", "floats"}, formula.Int: {"i", "j", "d", "ints"}} {
		j.scope.Declare(names[0], formula.Given, typ, formula.Col)
		j.scope.Declare(names[1], formula.Given, typ, formula.Col)
		j.scope.Declare(names[2], formula.Param, typ, 0)
		j.scope.Declare(names[3], formula.Table, typ, 0)
	}
	j.scope.Declare("e", formula.Param, formula.Int, 0)
	j.scope.Declare("list", formula.Table, formula.Float, 0)
	var fault *formula.Fault
	if j.root, fault = j.scope.Parse(j.text, 0); fault != nil {
		t.Fatalf("%s: %s", j.text, fault.Message)
	}
}

func (j *job) count() int { return max(len(j.arrays["x"]), len(j.arrays["i"])) }

// memory returns room for the result and then the arrays, and where each starts.
func (j *job) memory() (memory []byte, starts map[string]int) {
	memory, starts = make([]byte, 8*j.count()), map[string]int{}
	for name, values := range j.arrays {
		starts[name] = len(memory)
		for _, value := range values {
			switch {
			case j.scope.Var(name).Type == formula.Int:
				memory = binary.LittleEndian.AppendUint32(memory, uint32(int32(value)))
			case j.compute == abi.F32:
				memory = binary.LittleEndian.AppendUint32(memory, math.Float32bits(float32(value)))
			default:
				memory = binary.LittleEndian.AppendUint64(memory, math.Float64bits(value))
			}
		}
	}
	return memory, starts
}

func (j *job) result(memory []byte) []float64 {
	values := make([]float64, j.count())
	for i := range values {
		switch word := binary.LittleEndian.Uint32(memory[4*i:]); {
		case j.root.Type == formula.Int:
			values[i] = float64(int32(word))
		case j.compute == abi.F32:
			values[i] = float64(math.Float32frombits(word))
		default:
			values[i] = math.Float64frombits(binary.LittleEndian.Uint64(memory[8*i:]))
		}
	}
	return values
}

func (j *job) emit(machine simd.ISA, name string, starts map[string]int) (*code.Function, error) {
	if j.starved {
		machine.Registers[code.Vector], machine.Registers[code.Predicate] = 4, min(3, machine.Registers[code.Predicate])
	}
	f := simd.Begin(&machine, name, j.text, reflect.TypeFor[struct{ Memory *byte }](), j.compute)
	start := func(v *formula.Var) simd.Int { return f.Plus(f.Arg("Memory"), simd.Const(starts[v.Name])) }
	call := eval.New(f, func(v *formula.Var) simd.Vec {
		if v.Type == formula.Int {
			return simd.Vec(f.IntsOf(f.Int32(start(v), simd.Const(0))))
		}
		return f.Splat(start(v), simd.Const(0))
	}, func(v *formula.Var) eval.Table {
		table := eval.Table{Data: start(v)}
		for _, size := range tableSizes[v.Name] {
			table.Sizes = append(table.Sizes, f.Var(simd.Const(size)))
		}
		return table
	})
	call.Hoist(formula.Col, f.Spill, j.root)
	f.Each(simd.Walk{Name: "values", Count: f.Var(simd.Const(j.count())), Unroll: 2}, func(at simd.Chunk) {
		body := call.Inner(func(v *formula.Var) simd.Vec {
			if v.Kind == formula.Param {
				panic("a parameter was not hoisted: " + v.Name)
			}
			if v.Type == formula.Int {
				return simd.Vec(at.LoadInts(start(v)))
			}
			return at.Load(simd.Row{Start: start(v), Type: j.compute})
		})
		if j.root.Type == formula.Int {
			at.StoreInts(f.Arg("Memory"), body.Ints(j.root))
		} else {
			at.Store(simd.Row{Start: f.Arg("Memory"), Type: j.compute}, body.Floats(j.root))
		}
	})
	return f.End([code.Classes]code.Spillable{code.AllValues, code.AllValues, code.AllValues})
}

const runner = `package main

import "os"

func run(name string, kernel func(**byte)) {
	memory, err := os.ReadFile(name)
	if err != nil {
		panic(err)
	}
	start := &memory[0]
	kernel(&start)
	if err := os.WriteFile(name, memory, 0o600); err != nil {
		panic(err)
	}
}

func main() {}
`

// run assembles the jobs for each instruction set that this machine has, or for the emulator of make test-neon, and sets their results.
func run(t *testing.T, jobs []*job) {
	x := &cpu.X86
	has := map[abi.Target]bool{abi.AVX2: x.HasAVX2 && x.HasFMA, abi.AVX512: x.HasAVX512F && x.HasAVX512BW && x.HasAVX512DQ && x.HasAVX512VL}
	env := append(os.Environ(), "GOWORK=off", "GOFLAGS=")
	if emulator := os.Getenv("KGEN_ARM64_EMULATOR"); emulator != "" || runtime.GOARCH == "arm64" {
		has, env = map[abi.Target]bool{abi.NEON: true}, append(env, "GOARCH=arm64", "GOFLAGS=-exec="+emulator)
	}
	dir, calls := t.TempDir(), new(strings.Builder)
	write := func(name string, content []byte) {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	name := func(i int, target abi.Target) string { return fmt.Sprint("job", i, "_", target) }
	for _, j := range jobs {
		j.parse(t)
		j.results = map[abi.Target][]float64{}
	}
	for target, machine := range isa.Of {
		if !has[target] {
			continue
		}
		var functions []*code.Function
		for i, j := range jobs {
			memory, starts := j.memory()
			function, err := j.emit(*machine, name(i, target), starts)
			if err != nil {
				t.Fatalf("%s: %v", j.text, err)
			}
			functions, j.results[target] = append(functions, function), nil
			write(function.Name, memory)
			fmt.Fprintf(calls, "func %s(args **byte)\nfunc init() { run(%[1]q, %[1]s) }\n", function.Name)
		}
		text, err := machine.Print(functions)
		if err != nil {
			t.Fatal(err)
		}
		write(target.String()+".s", text)
	}
	if calls.Len() == 0 {
		t.Skip("this machine has none of the instruction sets")
	}
	write("go.mod", []byte("module jobs\n"))
	write("main.go", []byte(runner+calls.String()))
	command := exec.Command("go", "run", ".")
	command.Dir, command.Env = dir, env
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	for i, j := range jobs {
		for target := range j.results {
			memory, err := os.ReadFile(filepath.Join(dir, name(i, target)))
			if err != nil {
				t.Fatal(err)
			}
			j.results[target] = j.result(memory)
		}
	}
}
