package launch

import (
	"cmp"
	"hash/crc32"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/kgen/kgen/generated"
	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/cuda/internal/driver"
	"github.com/kgen/kgen/runtime/internal/op"
	"github.com/kgen/kgen/runtime/internal/sparse"
	"github.com/kgen/kgen/runtime/internal/view"
	"github.com/kgen/kgen/tests/standin"
)

// These tests read what NVIDIA's compilers make of the launches of some typical calls.

type shapes map[op.Operand][]int

// nowhere is the address of an operand of a call that is only planned.
type nowhere uint64

func (n nowhere) Address() uint64 { return uint64(n) }
func (nowhere) Device() any       { return nil }

// typicalSteps plans calls of each op in a dtype, and returns their launches by the call's name.
func typicalSteps(t *testing.T, dtype abi.Dtype) map[string][]step {
	const n, heads = 1024, 4
	col, ptr := make([]int, 4*n), make([]int, n+1)
	for i := range col {
		col[i], ptr[i/4+1] = i*7%n, i+1
	}
	graph, err := sparse.CSR(n, n, ptr, col)
	must(t, err)
	causal, err := sparse.Mask(n, n, 0, generated.Causal())
	must(t, err)
	cache, err := sparse.Mask(1, n, n, generated.Causal())
	must(t, err)

	all := map[string][]step{}
	t.Run("planning "+dtype.String(), func(t *testing.T) { // the real NVRTC is back when it ends
		standin.Use(t)
		t.Setenv("KGEN_SPECIALIZE", "")
		context, err := driver.Open(0)
		must(t, err)
		l := New(context)
		defer func() { must(t, cmp.Or(l.Close(), context.Close())) }()
		add := func(name string, call op.Call, operands ...shapes) {
			call.Repeat = 1
			for _, some := range operands {
				for role, shape := range some {
					v := view.Packed(dtype, shape)
					v.Memory = nowhere(role) << 32
					call.Set(role, &v)
				}
			}
			must(t, call.Check())
			must(t, context.Do(func(s *driver.Session) error {
				j := l.plan(&call, s, 0)
				all[name] = j.steps
				return j.err
			}))
		}

		x, edges := []int{n, 64}, []int{graph.Edges}
		add("convert", op.Call{Kind: op.Convert}, shapes{op.Out: x, op.X: x})
		for name, x := range map[string][]int{"softmax": {n, 1000}, "long softmax": {n, 32768}} {
			add(name, op.Call{Kind: op.Softmax, Axis: 1}, shapes{op.Out: x, op.X: x})
			add(name+" gradient", op.Call{Kind: op.Softmax, Axis: 1, Backward: true}, shapes{op.DX: x, op.G: x, op.Out: x})
		}
		add("sparse softmax", op.Call{Kind: op.SparseSoftmax, Pattern: graph}, shapes{op.Out: edges, op.X: edges})
		add("sparse softmax gradient", op.Call{Kind: op.SparseSoftmax, Pattern: graph, Backward: true}, shapes{op.DX: edges, op.G: edges, op.Out: edges})
		add("spmm", op.Call{Kind: op.SpMM, Pattern: graph}, shapes{op.Out: x, op.W: edges, op.X: x})
		add("max", op.Call{Kind: op.SpMM, Pattern: graph, Options: op.Options{Reduce: abi.Max}}, shapes{op.Out: x, op.X: x})
		add("sddmm", op.Call{Kind: op.SDDMM, Pattern: graph}, shapes{op.Out: edges, op.X: x, op.Y: x})
		add("add", op.Call{Kind: op.SDDMM, Pattern: graph, Options: op.Options{Combine: abi.Add}}, shapes{op.Out: {graph.Edges, 64}, op.X: x, op.Y: x})

		attend := func(name string, call op.Call, width int, more shapes) {
			q, v := []int{call.Pattern.Rows, heads, width}, []int{n, 1, width}
			out, k := q, v
			if call.Kind == op.GAT {
				q, k, v = q[:2], q[:2], q
			}
			forward := shapes{op.Out: out, op.X: q, op.Y: k, op.V: v}
			add(name, call, forward, more)
			gradients := shapes{op.G: out, op.DX: q, op.DY: k, op.DV: v}
			if call.Backward = true; more != nil {
				gradients[op.DW] = more[op.W]
			}
			add(name+" gradient", call, forward, more, gradients)
		}
		dropout := op.Options{Dropout: 0.1}
		attend("gat", op.Call{Kind: op.GAT, Pattern: graph, Options: dropout}, 64, nil)
		attend("graph attention", op.Call{Kind: op.Attention, Pattern: graph, Options: dropout}, 64, shapes{op.W: edges})
		attend("causal", op.Call{Kind: op.Attention, Pattern: causal}, 128, nil)
		if dtype.Size() == 2 {
			attend("biased", op.Call{Kind: op.Attention, Pattern: causal, Options: dropout}, 128, shapes{op.W: {causal.Edges}})
			attend("decoding", op.Call{Kind: op.Attention, Pattern: cache}, 128, nil)
			attend("plain", op.Call{Kind: op.Attention, Pattern: causal, Options: op.Options{Given: op.OptVariant, Variant: "tiled_attention_" + dtype.String() + "_cuda"}}, 64, nil)
		}
	})
	if len(all) == 0 {
		t.Skip("the stand-in is needed to plan calls")
	}
	return all
}

var usage = regexp.MustCompile(`(\d+) bytes stack frame, 0 bytes spill stores, 0 bytes spill loads\n.*Used (\d+) registers`)

// compile fails at a spill. NVRTC has ptxas inside. A stack frame would be an array of registers that went to memory, but for the EarlierRuns of plain tiles.
func compile(t *testing.T, k *abi.CUDAKernel, options []string, chip int) (cubin []byte, registers int) {
	t.Helper()
	cubin, log, err := driver.Compile(k.Source, chip/10, chip%10, append(slices.Clone(options), "--ptxas-options=-v")...)
	must(t, err)
	found := usage.FindStringSubmatch(log)
	if found == nil || found[1] != "0" && !strings.HasPrefix(k.Entry, "tiled_") || strings.Count(log, "Compiling entry function") != 1 || strings.Contains(log, "warning") {
		t.Fatalf("sm_%d, %v:\n%s", chip, options, log)
	}
	registers, _ = strconv.Atoi(found[2])
	t.Logf("%s, sm_%d: %d registers", k.Entry, chip, registers)
	return cubin, registers
}

var (
	instruction = regexp.MustCompile(`/\*([0-9a-f]{4,})\*/\s+(?:@\S+ )?(\S+)([^;]*);`)
	branch      = regexp.MustCompile(`0x([0-9a-f]+)\s*$`)
)

// loops returns the instructions from the target of each backward branch up to it.
func loops(t *testing.T, cubin []byte) (all [][]string) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "kernel.cubin")
	must(t, os.WriteFile(file, cubin, 0o666))
	tools := filepath.Join(os.Getenv("CUDA_HOME"), "bin")
	command := exec.Command(filepath.Join(tools, "cuobjdump"), "-sass", file)
	command.Env = append(os.Environ(), "NVDISASM_PATH="+tools)
	listing, err := command.Output()
	if err != nil && os.Getenv("CI") == "" {
		t.Skipf("cuobjdump is needed in CUDA_HOME: %v", err)
	}
	must(t, err)

	const size = 16 // of an instruction
	var code []string
	for _, found := range instruction.FindAllStringSubmatch(string(listing), -1) {
		code = append(code, found[2])
		if target := branch.FindStringSubmatch(found[3]); found[2] == "BRA" && target != nil {
			address, _ := strconv.ParseInt(target[1], 16, 32)
			all = append(all, code[min(int(address/size), len(code)):])
		}
	}
	return all
}

// has reports whether so many instructions start with each name.
func has(code []string, least map[string]int) bool {
	for name, count := range least {
		if len(slices.DeleteFunc(slices.Clone(code), func(own string) bool { return !strings.HasPrefix(own, name) })) < count {
			return false
		}
	}
	return true
}

func TestInnerLoops(t *testing.T) {
	needNVRTC(t)
	f32, f16 := typicalSteps(t, abi.F32), typicalSteps(t, generated.F16{}.Dtype())
	for name, c := range map[string]struct {
		step      step
		registers int
		longest   int            // a loop of no more instructions
		least     map[string]int // has these
	}{
		"spmm":      {f32["spmm"][0], 64, 90, map[string]int{"LDG.E.128": 4, "FFMA": 16}},
		"sddmm":     {f32["sddmm"][0], 64, 90, map[string]int{"LDG.E.128": 4, "FFMA": 16}},
		"attention": {f16["causal"][0], 255, 1500, map[string]int{"HMMA.16816.F32": 128, "LDSM": 64, "LDGSTS.E.BYPASS.128": 16}},
		"its dk":    {f16["causal gradient"][1], 255, 2000, map[string]int{"HMMA.16816.F32": 96, "LDGSTS.E.BYPASS.128": 8}},
	} {
		for _, chip := range []int{80, 90} {
			t.Run(name+"/sm_"+strconv.Itoa(chip), func(t *testing.T) {
				t.Parallel()
				cubin, registers := compile(t, c.step.kernel, c.step.options, chip)
				if registers > c.registers {
					t.Errorf("it takes %d registers, and may take %d", registers, c.registers)
				}
				if !slices.ContainsFunc(loops(t, cubin), func(loop []string) bool { return len(loop) <= c.longest && has(loop, c.least) }) {
					t.Errorf("no loop of up to %d instructions has %v", c.longest, c.least)
				}
			})
		}
	}
	if n := len(f32["long softmax"]); n != 1 {
		t.Errorf("a softmax over rows of 32,768 takes %d launches", n)
	}
}

// A variant is compiled with the constants of the typical launches of its op and dtype, each for one of the chips.
// That is one launch of each op. KGEN_EXHAUSTIVE takes all variants, and all launches but for formulas outside f16.
func TestEveryVariantCompilesWithoutSpills(t *testing.T) {
	needNVRTC(t)
	exhaustive, keys := os.Getenv("KGEN_EXHAUSTIVE") != "", map[*abi.CUDAKernel]abi.Key{}
	for _, v := range abi.Variants() {
		if k, ok := v.Kernel.(*abi.CUDAKernel); ok {
			keys[k] = abi.Key{Op: v.Op, Form: v.Form, Reduce: v.Reduce, Combine: v.Combine, In: v.In}
		}
	}
	constants := map[abi.Key][]string{} // each is options, one to a line
	for _, dtype := range []abi.Dtype{abi.F32, abi.F64, generated.F16{}.Dtype(), generated.BF16{}.Dtype(), generated.E4M3{}.Dtype(), generated.E5M2{}.Dtype()} {
		for _, steps := range typicalSteps(t, dtype) {
			for _, s := range steps {
				own := slices.DeleteFunc(slices.Clone(s.options), func(option string) bool { return slices.Contains(s.kernel.Options, option) })
				constants[keys[s.kernel]] = append(constants[keys[s.kernel]], strings.Join(own, "\n"))
			}
		}
	}

	seen := map[abi.Op]bool{}
	for _, v := range abi.Variants() {
		k, ok := v.Kernel.(*abi.CUDAKernel)
		if !ok || seen[v.Op] && !exhaustive {
			continue
		}
		seen[v.Op] = true
		all, chips := slices.Compact(slices.Sorted(slices.Values(constants[keys[k]]))), []int{90, 80, 75}
		if all == nil {
			all = []string{"-DKGEN_SPECIALIZED\n-DKGEN_PACKED=1\n-DKGEN_CONSTANTS=a.packed=1;"}
		}
		if !exhaustive || v.Formula != 0 && v.In != (generated.F16{}).Dtype() {
			all = all[:1]
		}
		if v.Op == abi.OpMMAAttention || v.Op == abi.OpMMAAttentionGrad {
			chips = chips[:2]
		}
		for _, own := range all {
			chip := chips[crc32.ChecksumIEEE([]byte(k.Entry+own))%uint32(len(chips))]
			t.Run(k.Entry, func(t *testing.T) {
				t.Parallel()
				compile(t, k, append(slices.Clone(k.Options), strings.Split(own, "\n")...), chip)
			})
		}
	}
}
