package main

import (
	"strings"
	"testing"
)

func TestAGuestMustConfirmEveryVariant(t *testing.T) {
	names := []string{"kgen.a", "kgen.ab"}
	if err := verdict(names, "booting\r\nok kgen.ab\r\nok kgen.a\r\n"); err != nil {
		t.Error(err)
	}
	for console, want := range map[string]string{
		"":                            "2 of a guest's 2 variants",
		"the CPU has no AVX-512\r\n":  "has no AVX-512",
		"ok kgen.ab\r\nkgen.a: Dst\r": "first kgen.a:\nkgen.a: Dst",
		"ok kgen.a\r\nok kgen.a":      "first kgen.ab",
	} {
		if err := verdict(names, console); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the console %q gives %v, want %q", console, err, want)
		}
	}
}
