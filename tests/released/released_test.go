// Package released_test holds this release to what users have stored. testdata/v1 is a spec, and the package
// that the first release made of it; testdata/v1cuda is the same for a GPU. They are never generated again.
package released_test

import (
	"errors"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/kgen/kgen/runtime"
	v1 "github.com/kgen/kgen/tests/released/testdata/v1"
)

func goRun(t *testing.T, args ...string) {
	t.Helper()
	if out, err := exec.Command("go", args...).CombinedOutput(); err != nil {
		t.Fatalf("go %s: %v\n%s", strings.Join(args, " "), err, out)
	}
}

func TestAStoredPackagePassesItsOwnTests(t *testing.T) {
	goRun(t, "test", "./testdata/v1/...", "./testdata/v1cuda/...")
}

func TestAStoredSpecStillGenerates(t *testing.T) {
	goRun(t, "run", "../../cmd/kgen", "generate", "testdata/v1/kernels.yaml", "--out", t.TempDir()+"/kernels")
}

func TestTheOpsRunAStoredPackage(t *testing.T) {
	const rows, width = 300, 24
	p, err := runtime.NewMask(rows, rows, 0, v1.Recent(1))
	if err != nil {
		t.Fatal(err)
	}
	threes := func(shape ...int) runtime.Tensor[v1.Half] {
		x := runtime.Make[v1.Half](shape...)
		copy(x.Data(), slices.Repeat([]v1.Half{v1.NewHalf(3)}, x.Len()))
		return x
	}
	sums, shares := runtime.Make[float32](rows, width), runtime.Make[float32](p.Edges())
	var spmm, softmax runtime.Choice
	if err := errors.Join(
		runtime.Aggregate(sums, p, threes(rows, width), runtime.Explain(&spmm)),
		runtime.SparseSoftmax(shares, p, threes(p.Edges()), runtime.Explain(&softmax)),
	); err != nil {
		t.Fatal(err)
	}
	if want := slices.Concat(slices.Repeat([]float32{3}, width), slices.Repeat([]float32{6}, (rows-1)*width)); !slices.Equal(sums.Data(), want) {
		t.Errorf("the sums of the second row are %v, want 6", sums.Data()[width:][:width])
	}
	if want := append([]float32{1}, slices.Repeat([]float32{0.5}, p.Edges()-1)...); !slices.Equal(shares.Data(), want) {
		t.Errorf("the softmax starts with %v, want %v", shares.Data()[:5], want[:5])
	}
	for _, choice := range []runtime.Choice{spmm, softmax} {
		if choice.Target != "go" && !strings.Contains(choice.Variant, "testdata/v1.") {
			t.Errorf("%s ran, and not the package's own kernel", choice.Variant)
		}
	}
}
