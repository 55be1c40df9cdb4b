package generate

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kgen/kgen/cmd/kgen/internal/isa"
	"github.com/kgen/kgen/cmd/kgen/internal/kernels"
	"github.com/kgen/kgen/cmd/kgen/internal/plan"
	"github.com/kgen/kgen/cmd/kgen/internal/simd"
	"github.com/kgen/kgen/cmd/kgen/internal/simd/code"
	"github.com/kgen/kgen/cmd/kgen/internal/spec"
	"github.com/kgen/kgen/runtime"
	"github.com/kgen/kgen/runtime/abi"
)

// root is the module's, found before any test changes the directory.
var root, _ = filepath.Abs("../../../..")

// make test-neon and make test-avx512 each name the command under which a target's kernels run.
var neonEmulator, avx512Emulator = os.Getenv("KGEN_ARM64_EMULATOR"), os.Getenv("KGEN_AVX512_EMULATOR")

// tested returns the targets whose kernels can run here, the narrowest first.
func tested() []abi.Target {
	switch {
	case neonEmulator != "":
		return []abi.Target{abi.NEON}
	case avx512Emulator != "":
		return []abi.Target{abi.AVX512}
	}
	return slices.DeleteFunc([]abi.Target{abi.AVX2, abi.AVX512, abi.NEON}, func(target abi.Target) bool {
		return !slices.Contains(runtime.Targets(), target)
	})
}

// goCommand runs the go command for that architecture.
func goCommand(args ...string) ([]byte, error) {
	command := exec.Command("go", args...)
	switch command.Env = append(os.Environ(), "GOWORK=", "GOFLAGS="); {
	case neonEmulator != "":
		command.Env = append(command.Env, "GOARCH=arm64", "GOFLAGS=-tags=emulated -exec="+neonEmulator)
	case avx512Emulator != "":
		command.Env = append(command.Env, "CGO_ENABLED=0", "GOEXPERIMENT=nogreenteagc", `GOFLAGS=-tags=emulated -count=1 "-exec=`+avx512Emulator+`"`)
	}
	return command.CombinedOutput()
}

// alter gives a target a changed copy of its instruction set, until the test ends.
func alter(t *testing.T, target abi.Target, change func(*simd.ISA)) {
	original := isa.Of[target]
	changed := *original
	change(&changed)
	isa.Of[target] = &changed
	t.Cleanup(func() { isa.Of[target] = original })
}

// checkKernels generates a package, and runs the tests of those kernels that match. It skips the test if this machine runs no assembly.
func checkKernels(t *testing.T, specs, match string) (report string, err error) {
	t.Helper()
	if len(tested()) == 0 {
		t.Skip("this machine has none of the instruction sets")
	}
	inTree(t, map[string]string{"go.mod": userModule + "go 1.26\n", "k.yaml": specs})
	succeed(t, (*Result).Write, "out", "k.yaml")
	if output, err := goCommand("work", "init", ".", root); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	output, err := goCommand("test", "-v", "-vet=off", "-run", "TestKernels/"+match, "./out")
	return string(output), err
}

func TestSpilledKernelsAreRight(t *testing.T) {
	const specs = `kernels:
  - {op: sparse-softmax, dtype: e4m3, dim: 1}
  - {op: spmm, dtype: f32, reduce: max, dim: 40}`
	for _, target := range tested() {
		t.Run(target.String(), func(t *testing.T) {
			var spills [code.Classes]int
			alter(t, target, func(starved *simd.ISA) {
				starved.Registers = [code.Classes]int{4, 4, min(2, starved.Registers[code.Predicate])}
			})
			inTree(t, map[string]string{"k.yaml": specs})
			for v, function := range compiled(t, "k.yaml") {
				for class, count := range function.Spills {
					if v.Target == target {
						spills[class] += count
					}
				}
			}
			for class, count := range spills {
				if count == 0 && isa.Of[target].Registers[class] > 0 {
					t.Errorf("no kernel is %v", code.Shortage(class))
				}
			}
			if report, err := checkKernels(t, specs, target.String()); err != nil || !strings.Contains(report, "PASS: TestKernels/out.spmm_max_f32_d40") {
				t.Errorf("%v\n%s", err, report)
			}
		})
	}
}

func compiled(t *testing.T, specs string) map[*plan.Variant]*code.Function {
	t.Helper()
	model, err := spec.Load(specs)
	if err != nil {
		t.Fatal(err)
	}
	p, err := plan.New(model)
	if err != nil {
		t.Fatal(err)
	}
	functions := map[*plan.Variant]*code.Function{}
	for _, v := range p.Assembled() {
		if functions[v], err = kernels.Compile(v, isa.Of[v.Target]); err != nil {
			t.Fatalf("%s: %v", v.Name(), err)
		}
	}
	return functions
}

func TestBuiltinKernelsFitTheRegisters(t *testing.T) {
	for v, function := range compiled(t, filepath.Join(root, "specs")) {
		if function.Spills != [code.Classes]int{} {
			t.Errorf("%s spills %v integers, vectors and predicates", v.Name(), function.Spills)
		}
	}
}

func TestManyInvariantsAreSpilledBeforeAStripIsLost(t *testing.T) {
	var terms []string
	for i := 2; i < 20; i++ {
		terms = append(terms, fmt.Sprintf("max(x*(a*%d), b*%[1]d)", i))
	}
	inTree(t, map[string]string{"k.yaml": `messages: {many: {inputs: {x: col, y: row}, params: {a: float, b: float}, value: "y*(` + strings.Join(terms, "+") + `)"}}
kernels: [{op: spmm, dtype: f32, message: many, tune: {tile: 4}}]`})
	walks := map[abi.Target]int{} // one for each size of strip
	for v, function := range compiled(t, "k.yaml") {
		for _, line := range function.Instructions {
			if v.Op == abi.OpPropagate && strings.HasPrefix(line.Label, "edges") && !strings.Contains(line.Label, "done") {
				walks[v.Target]++
			}
		}
	}
	if walks[abi.NEON] != 4 || walks[abi.AVX512] != 4 {
		t.Errorf("the strips have up to %v vectors", walks)
	}
}

// longTails loads one element too many.
type longTails struct{ simd.Machine }

func (m longTails) Read(at simd.Chunk, row simd.Row) code.Operand {
	if at.Tail != nil {
		if count, known := at.Tail.Count.Known(); known {
			at.Tail = &simd.Tail{Count: at.Tail.Count, Mask: simd.Mask{m.FirstLanes(simd.Const(count + 1))}}
		}
	}
	return m.Machine.Read(at, row)
}

// plant is alter for a test that has to run the target's kernels.
func plant(t *testing.T, target abi.Target, fault func(*simd.ISA)) {
	if !slices.Contains(tested(), target) {
		t.Skipf("this machine cannot run %v", target)
	}
	alter(t, target, fault)
}

func TestAFaultInANEONEncodingIsCaught(t *testing.T) {
	plant(t, abi.NEON, func(faulty *simd.ISA) {
		sound := faulty.Print
		faulty.Print = func(functions []*code.Function) ([]byte, error) {
			text, err := sound(functions)
			return bytes.ReplaceAll(text, []byte("(i&1)<<21"), []byte("(i&0)<<21")), err // an odd lane becomes the one before it
		}
	})
	report, err := checkKernels(t, "kernels: [{op: sddmm, dtype: f32, target: neon}]", "tile_f32_neon")
	if want := "and should be"; err == nil || !strings.Contains(report, want) {
		t.Errorf("got %v, want %q in\n%s", err, want, report)
	}
}

func TestAFaultInAnAVX512TailIsCaught(t *testing.T) {
	plant(t, abi.AVX512, func(faulty *simd.ISA) {
		sound := faulty.New
		faulty.New = func(f *simd.Function) simd.Machine { return longTails{sound(f)} }
	})
	// Softmax blanks the lanes past the tail, so only a guard page can tell.
	report, err := checkKernels(t, "kernels: [{op: softmax, dtype: bf16, dim: 27, axis: last}]", "softmax_bf16_d27_avx512")
	if want := "it touches memory past the end of"; err == nil || !strings.Contains(report, want) {
		t.Errorf("got %v, want %q in\n%s", err, want, report)
	}
}
