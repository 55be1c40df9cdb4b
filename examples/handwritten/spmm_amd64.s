//go:build !purego && !noasm

#include "textflag.h"

// ROW takes a step on each of the four vectors that hold the row.
#define ROW(step) step(0, Y0); step(32, Y1); step(64, Y2); step(96, Y3)

#define ZERO(at, sum)  VXORPS sum, sum, sum
#define ADD(at, sum)   VFMADD231PS at(DX), Y4, sum // sum += Y4 · the row at DX
#define SCALE(at, sum) VMULPS Y4, sum, sum
#define STORE(at, sum) VMOVUPS sum, at(DX)

// func sumRow(dst unsafe.Pointer, cols []int32, w, x abi.Matrix, alpha, beta float32)
TEXT ·sumRow(SB), NOSPLIT, $0-72
	MOVQ  cols_base+8(FP), SI
	MOVQ  cols_len+16(FP), CX
	MOVQ  w_Data+32(FP), DI
	MOVQ  w_Stride+40(FP), R8
	MOVQ  x_Data+48(FP), R9
	MOVQ  x_Stride+56(FP), R10
	ROW(ZERO)
	TESTQ CX, CX
	JEQ   finish

edge:
	MOVL         (SI), DX
	IMULQ        R10, DX
	ADDQ         R9, DX
	VBROADCASTSS (DI), Y4
	ROW(ADD)
	ADDQ         $4, SI
	ADDQ         R8, DI
	DECQ         CX
	JNE          edge

finish:
	MOVQ         dst+0(FP), DX
	VBROADCASTSS alpha+64(FP), Y4
	ROW(SCALE)

	// A beta of ±0 must not read dst, which may hold NaN.
	MOVL         beta+68(FP), AX
	ADDL         AX, AX
	JEQ          store
	VBROADCASTSS beta+68(FP), Y4
	ROW(ADD)

store:
	ROW(STORE)
	VZEROUPPER
	RET
