package baselines

import (
	"testing"

	"github.com/kgen/kgen/runtime/kerneltest"
	_ "github.com/kgen/kgen/tests/baselines/libraries" // kgen compare finds them through this import
)

func TestBaselines(t *testing.T) { kerneltest.Check(t, "baselines.") }

func TestLibraries(t *testing.T) { kerneltest.Check(t, "libraries.") }
