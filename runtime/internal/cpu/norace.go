//go:build !race

package cpu

import "github.com/kgen/kgen/runtime/internal/op"

func annotateRaces(*op.Call) {}
