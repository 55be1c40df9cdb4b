package main

import (
	"reflect"
	"testing"
)

func TestOnlyTheInnermostLoopsOfKernelsAreFound(t *testing.T) {
	const listing = `0000000000000010 <main.spin>:
      10:      	b	0x10 <main.spin>

0000000000000020 <example.com/generated.tile_neon.abi0>:
      20:      	mov	x1, #0x8               // =8
      24:      	fmla	v0.4s, v1.4s, v2.s[0]
      28:      	cbz	x3, 0x30 <example.com/generated.tile_neon.abi0+0x10>
      2c:      	b.ne	0x24 <example.com/generated.tile_neon.abi0+0x4>
      30:      	b.lt	0x20 <example.com/generated.tile_neon.abi0>
`
	want := []loop{{"tile_neon", []string{"fmla v0.4s, v1.4s, v2.s[0]", "cbz x3, target", "b.ne target"}}}
	if got := innerLoops(listing); !reflect.DeepEqual(got, want) || got[0].fmas() != 1 {
		t.Errorf("got %q", got)
	}
}
