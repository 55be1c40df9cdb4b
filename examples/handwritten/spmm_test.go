package handwritten

import (
	"testing"

	"github.com/kgen/kgen/runtime/kerneltest"
)

func TestKernels(t *testing.T) { kerneltest.Check(t, "example.com/handwritten.") }
