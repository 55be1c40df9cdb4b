//go:build !purego && !noasm

#include "textflag.h"

#define FMA4(a, b, c, d) VFMADD231PS Y14, Y14, a; VFMADD231PS Y14, Y14, b; VFMADD231PS Y14, Y14, c; VFMADD231PS Y14, Y14, d

// Twelve chains hide the latency of two FMA units.
//
// func spinFMAs(turns int)
TEXT ·spinFMAs(SB), NOSPLIT, $0-8
	MOVQ turns+0(FP), CX
	VZEROALL

turn:
	FMA4(Y0, Y1, Y2, Y3)
	FMA4(Y4, Y5, Y6, Y7)
	FMA4(Y8, Y9, Y10, Y11)
	DECQ CX
	JNE  turn
	VZEROUPPER
	RET
