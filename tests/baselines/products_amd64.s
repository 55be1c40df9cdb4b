//go:build !purego && !noasm

#include "go_asm.h"
#include "textflag.h"

// Vn unrolls a step over n vectors. A step gets the vector's offset, a register of its
// own, and one of two that take turns.
#define V0(step)
#define V1(step)  V0(step);  step(0, Y1, Y11)
#define V2(step)  V1(step);  step(32, Y2, Y10)
#define V3(step)  V2(step);  step(64, Y3, Y11)
#define V4(step)  V3(step);  step(96, Y4, Y10)
#define V5(step)  V4(step);  step(128, Y5, Y11)
#define V6(step)  V5(step);  step(160, Y6, Y10)
#define V7(step)  V6(step);  step(192, Y7, Y11)
#define V8(step)  V7(step);  step(224, Y8, Y10)
#define V9(step)  V8(step);  step(256, Y9, Y11)
#define V10(step) V9(step);  step(288, Y10, Y10)
#define V11(step) V10(step); step(320, Y11, Y11)
#define V12(step) V11(step); step(352, Y12, Y10)
#define V13(step) V12(step); step(384, Y13, Y11)
#define V14(step) V13(step); step(416, Y14, Y10)
#define V15(step) V14(step); step(448, Y15, Y11)

// Vn(LINE) prefetches n cache lines at R8.
#define LINE(at, own, turn) PREFETCHT0 (2*at)(R8)

// CASE goes to the code for n vectors, if that is the number in CX.
#define CASE(n, name) CMPQ CX, $n; JNE 2(PC); JMP name<>(SB)

// ---- SpMM: a row of the result stays in registers, and is written once ----
//
// AX the spmmStrip    BX the row       R14 the end of the rows    CX edges left in the row
// SI the column       R9 the last one to prefetch for             R10 x, R11 its stride
// DI the weight       R12 its stride   DX a row of x or dst       R13 the offset of the last vector
// Y0 the last vector  Y13 the weight   Y14 alpha                  Y15 beta

#define ZERO(at, own, turn)  VXORPS own, own, own
#define TERM(at, own, turn)  VFMADD231PS at(DX), Y13, own
#define ALPHA(at, own, turn) VMULPS Y14, own, own
#define BETA(at, own, turn)  VFMADD231PS at(DX), Y15, own
#define STORE(at, own, turn) VMOVUPS own, at(DX)

#define SPMM(name, VECTORS, LINES) \
TEXT name<>(SB), NOSPLIT, $0;                                                       \
	MOVQ spmmStrip_rows(AX), BX;                                                    \
	IMUL3Q $12, (spmmStrip_rows+8)(AX), R14; ADDQ BX, R14;                          \
	MOVQ spmmStrip_col(AX), SI;                                                     \
	MOVQ spmmStrip_prefetched(AX), R9; LEAQ (SI)(R9*4), R9;                         \
	MOVQ spmmStrip_x(AX), R10; MOVQ spmmStrip_xStride(AX), R11;                     \
	MOVQ spmmStrip_wStride(AX), R12; MOVQ spmmStrip_last(AX), R13;                  \
	VBROADCASTSS spmmStrip_alpha(AX), Y14; VBROADCASTSS spmmStrip_beta(AX), Y15;    \
row:                                                                                \
	VECTORS(ZERO); VXORPS Y0, Y0, Y0;                                               \
	MOVL 8(BX), CX; TESTL CX, CX; JEQ finish;                                       \
	MOVLQSX 4(BX), DI; IMULQ R12, DI; ADDQ spmmStrip_w(AX), DI;                     \
	PCALIGN $32;                                                                    \
edge:                                                                               \
	CMPQ SI, R9; JCC near;                                                          \
	MOVL (4*const_edgesAhead)(SI), R8; IMULQ R11, R8; ADDQ R10, R8;                 \
	LINES(LINE); PREFETCHT0 31(R8)(R13*1);                                          \
near:                                                                               \
	MOVL (SI), DX; IMULQ R11, DX; ADDQ R10, DX;                                     \
	VBROADCASTSS (DI), Y13;                                                         \
	VECTORS(TERM); VFMADD231PS (DX)(R13*1), Y13, Y0;                                \
	ADDQ $4, SI; ADDQ R12, DI; DECL CX; JNE edge;                                   \
finish:                                                                             \
	MOVLQSX (BX), DX; IMULQ spmmStrip_dstStride(AX), DX; ADDQ spmmStrip_dst(AX), DX;\
	VECTORS(ALPHA); VMULPS Y14, Y0, Y0;                                             \
	CMPB spmmStrip_readsDst(AX), $0; JEQ store;                                     \
	VECTORS(BETA); VFMADD231PS (DX)(R13*1), Y15, Y0;                                \
store:                                                                              \
	VECTORS(STORE); VMOVUPS Y0, (DX)(R13*1);                                        \
	ADDQ $12, BX; CMPQ BX, R14; JCS row;                                            \
	VZEROUPPER;                                                                     \
	RET

// ---- SDDMM: eight dot products share one transposing sum ----
//
// AX the dotStrip   BX the rows       R14 their end     DI dst
// SI the columns    R9 the last one to prefetch for     R10 x, R11 its stride    R12 y, R13 its stride
// Y0-Y7 the edges   Y10 and Y11 the halves of one       Y13 the mask             Y14 alpha, Y15 beta

#define PRODUCT(at, own, turn) VMOVUPS at(CX), Y8; VFMADD231PS at(DX), Y8, turn

// EDGE leaves in v eight partial sums of an edge, whose last vector is at the offset last.
#define EDGE(at, v, near, VECTORS, LINES, last) \
	CMPQ SI, R9; JCC near;                                                  \
	MOVL (at+4*const_edgesAhead)(SI), R8; IMULQ R13, R8; ADDQ R12, R8;      \
	LINES(LINE); PREFETCHT0 (last+15)(R8);                                  \
near:                                                                       \
	MOVL at(BX), CX; IMULQ R11, CX; ADDQ R10, CX;                           \
	MOVL at(SI), DX; IMULQ R13, DX; ADDQ R12, DX;                           \
	VMASKMOVPS last(CX), Y13, Y8; VMASKMOVPS last(DX), Y13, Y9;             \
	VMULPS Y8, Y9, Y10; VXORPS Y11, Y11, Y11;                               \
	VECTORS(PRODUCT);                                                       \
	VADDPS Y10, Y11, v

// PAIRS is VHADDPS, in instructions that are faster on AMD.
#define PAIRS(a, b) VSHUFPS $0x88, b, a, Y8; VSHUFPS $0xdd, b, a, a; VADDPS Y8, a, a

#define DOTS(name, VECTORS, LINES, last) \
TEXT name<>(SB), NOSPLIT, $0;                                                               \
	MOVQ dotStrip_row(AX), BX;                                                              \
	MOVQ (dotStrip_row+8)(AX), R14; LEAQ (BX)(R14*4), R14;                                  \
	MOVQ dotStrip_col(AX), SI;                                                              \
	MOVQ dotStrip_prefetched(AX), R9; LEAQ -28(SI)(R9*4), R9;                               \
	MOVQ dotStrip_x(AX), R10; MOVQ dotStrip_xStride(AX), R11;                               \
	MOVQ dotStrip_y(AX), R12; MOVQ dotStrip_yStride(AX), R13;                               \
	MOVQ dotStrip_dst(AX), DI; VMOVUPS dotStrip_mask(AX), Y13;                              \
	VBROADCASTSS dotStrip_alpha(AX), Y14; VBROADCASTSS dotStrip_beta(AX), Y15;              \
eight:                                                                                      \
	EDGE(0, Y0, e0, VECTORS, LINES, last);  EDGE(4, Y1, e1, VECTORS, LINES, last);          \
	EDGE(8, Y2, e2, VECTORS, LINES, last);  EDGE(12, Y3, e3, VECTORS, LINES, last);         \
	EDGE(16, Y4, e4, VECTORS, LINES, last); EDGE(20, Y5, e5, VECTORS, LINES, last);         \
	EDGE(24, Y6, e6, VECTORS, LINES, last); EDGE(28, Y7, e7, VECTORS, LINES, last);         \
	PAIRS(Y0, Y1); PAIRS(Y2, Y3); PAIRS(Y4, Y5); PAIRS(Y6, Y7);                             \
	PAIRS(Y0, Y2); PAIRS(Y4, Y6);                                                           \
	VBLENDPS $0xf0, Y4, Y0, Y1; VPERM2F128 $0x21, Y4, Y0, Y0; VADDPS Y1, Y0, Y0;            \
	VMULPS Y14, Y0, Y0;                                                                     \
	CMPB dotStrip_readsDst(AX), $0; JEQ 2(PC); VFMADD231PS (DI), Y15, Y0;                   \
	VMOVUPS Y0, (DI);                                                                       \
	ADDQ $32, DI; ADDQ $32, SI; ADDQ $32, BX; CMPQ BX, R14; JCS eight;                      \
	VZEROUPPER;                                                                             \
	RET

SPMM(spmm0, V0, V0)
SPMM(spmm1, V1, V1)
SPMM(spmm2, V2, V1)
SPMM(spmm3, V3, V2)
SPMM(spmm4, V4, V2)
SPMM(spmm5, V5, V3)
SPMM(spmm6, V6, V3)
SPMM(spmm7, V7, V4)
SPMM(spmm8, V8, V4)
SPMM(spmm9, V9, V5)
SPMM(spmm10, V10, V5)
SPMM(spmm11, V11, V6)
SPMM(spmm12, V12, V6)

DOTS(dots0, V0, V0, 0)
DOTS(dots1, V1, V1, 32)
DOTS(dots2, V2, V1, 64)
DOTS(dots3, V3, V2, 96)
DOTS(dots4, V4, V2, 128)
DOTS(dots5, V5, V3, 160)
DOTS(dots6, V6, V3, 192)
DOTS(dots7, V7, V4, 224)
DOTS(dots8, V8, V4, 256)
DOTS(dots9, V9, V5, 288)
DOTS(dots10, V10, V5, 320)
DOTS(dots11, V11, V6, 352)
DOTS(dots12, V12, V6, 384)
DOTS(dots13, V13, V7, 416)
DOTS(dots14, V14, V7, 448)
DOTS(dots15, V15, V8, 480)

// func spmm(s *spmmStrip, vectors int)
TEXT ·spmm(SB), NOSPLIT, $0-16
	MOVQ s+0(FP), AX
	MOVQ vectors+8(FP), CX
	CASE(0, spmm0); CASE(1, spmm1); CASE(2, spmm2);   CASE(3, spmm3)
	CASE(4, spmm4); CASE(5, spmm5); CASE(6, spmm6);   CASE(7, spmm7)
	CASE(8, spmm8); CASE(9, spmm9); CASE(10, spmm10); CASE(11, spmm11)
	JMP spmm12<>(SB)

// func dots(s *dotStrip, vectors int)
TEXT ·dots(SB), NOSPLIT, $0-16
	MOVQ s+0(FP), AX
	MOVQ vectors+8(FP), CX
	CASE(0, dots0);   CASE(1, dots1);   CASE(2, dots2);   CASE(3, dots3)
	CASE(4, dots4);   CASE(5, dots5);   CASE(6, dots6);   CASE(7, dots7)
	CASE(8, dots8);   CASE(9, dots9);   CASE(10, dots10); CASE(11, dots11)
	CASE(12, dots12); CASE(13, dots13); CASE(14, dots14)
	JMP dots15<>(SB)
