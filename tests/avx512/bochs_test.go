package main

import (
	"strings"
	"testing"
)

func TestAGuestMustConfirmEveryVariant(t *testing.T) {
	names := []string{"kgen.a", "kgen.ab"}
	if err := verdict(names, "booting\nok kgen.ab\nok kgen.a\n"); err != nil {
		t.Error(err)
	}
	for console, want := range map[string]string{
		"":                         "2 of a guest's 2 variants",
		"the CPU has no AVX-512\n": "has no AVX-512",
		"ok kgen.ab\nkgen.a: Dst":  "first kgen.a:\nkgen.a: Dst",
		"ok kgen.a\nok kgen.a":     "first kgen.ab",
	} {
		if err := verdict(names, console); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the console %q gives %v, want %q", console, err, want)
		}
	}
}
