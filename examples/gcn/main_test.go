package main

import (
	"testing"

	"github.com/kgen/kgen/examples/internal/traintest"
)

func TestLearns(t *testing.T)    { traintest.Learns(t, recipe) }
func TestGradients(t *testing.T) { traintest.Gradients(t, recipe) }
