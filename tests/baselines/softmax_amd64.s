//go:build !purego && !noasm

#include "go_asm.h"
#include "textflag.h"

// Four vectors go through every step together: Y0-Y3 hold values, Y4-Y11 are
// temporaries, and Y12-Y15 hold the maxima and then the sums.

#define FILL(name, at, value) \
	DATA name<>+(at+0)(SB)/4, $value;  DATA name<>+(at+4)(SB)/4, $value;  \
	DATA name<>+(at+8)(SB)/4, $value;  DATA name<>+(at+12)(SB)/4, $value; \
	DATA name<>+(at+16)(SB)/4, $value; DATA name<>+(at+20)(SB)/4, $value; \
	DATA name<>+(at+24)(SB)/4, $value; DATA name<>+(at+28)(SB)/4, $value

#define SPLAT(name, value) FILL(name, 0, value); GLOBL name<>(SB), RODATA|NOPTR, $32

SPLAT(one, 1.0)
SPLAT(lowest, 0xff7fffff)
SPLAT(minusInf, 0xff800000)
SPLAT(cutoff, (-88.0))       // rounds to n = -127, whose 2^n has the bits of 0
SPLAT(log2e, 1.44269504)
SPLAT(rounder, 12583039.0)   // 1.5·2^23 + 127: adding it leaves n + 127 in the low bits
SPLAT(ln2High, 0.693359375)  // 9 bits, so that n times it is exact
SPLAT(ln2Low, (-2.12194440e-4))
SPLAT(c1, 0.99999970)        // exp r = 1 + c1·r + … + c5·r^5 for |r| ≤ ln 2 / 2
SPLAT(c2, 0.49999151)
SPLAT(c3, 0.16667652)
SPLAT(c4, 0.04189782)
SPLAT(c5, 0.00828929)

// At window+128-n, the first n bytes are ones and the next 128 are zeros.
FILL(window, 0, -1)
FILL(window, 32, -1)
FILL(window, 64, -1)
FILL(window, 96, -1)
GLOBL window<>(SB), RODATA|NOPTR, $256

// ALL4 takes one step of exp on all four vectors. x is the value; t and p are its temporaries.
#define ALL4(step) step(Y0, Y4, Y8); step(Y1, Y5, Y9); step(Y2, Y6, Y10); step(Y3, Y7, Y11)

#define CLAMP(x, t, p)  VMOVAPS cutoff<>(SB), t; VMAXPS x, t, x // in this order a NaN stays
#define ROUND(x, t, p)  VMOVAPS rounder<>(SB), t; VFMADD231PS log2e<>(SB), x, t
#define SPLIT(x, t, p)  VSUBPS rounder<>(SB), t, p; VPSLLD $23, t, t // p = n, t = 2^n
#define HIGH(x, t, p)   VFNMADD231PS ln2High<>(SB), p, x
#define LOW(x, t, p)    VFNMADD231PS ln2Low<>(SB), p, x              // x = r
#define TERM4(x, t, p)  VMOVAPS c5<>(SB), p; VFMADD213PS c4<>(SB), x, p
#define TERM3(x, t, p)  VFMADD213PS c3<>(SB), x, p
#define TERM2(x, t, p)  VFMADD213PS c2<>(SB), x, p
#define TERM1(x, t, p)  VFMADD213PS c1<>(SB), x, p; VMULPS t, x, x
#define TERM0(x, t, p)  VFMADD213PS t, p, x                          // 2^n·r·p + 2^n

// EXP sets each of Y0-Y3, which are not positive, to exp(n·ln 2 + r) = 2^n·exp r.
#define EXP \
	ALL4(CLAMP); ALL4(ROUND); ALL4(SPLIT); ALL4(HIGH); ALL4(LOW); \
	ALL4(TERM4); ALL4(TERM3); ALL4(TERM2); ALL4(TERM1); ALL4(TERM0)

// A sum is at least 1, but in a row of -Inf, whose zeros must stay zeros.
#define INVERT(v) VMOVAPS one<>(SB), Y11; VMAXPS v, Y11, v; VDIVPS v, Y11, v
#define LEAVE(v)

// HEADSn gives each lane of v the fold of the lanes that hold the same one of n heads.
#define HEADS8(op, v)
#define HEADS4(op, v) VPERM2F128 $1, v, v, Y10; op Y10, v, v
#define HEADS1(op, v) HEADS4(op, v); VPERMILPS $0x4e, v, Y10; op Y10, v, v; VPERMILPS $0xb1, v, Y10; op Y10, v, v

// FOLDn is HEADSn and then finish, on each of Y12-Y15.
#define FOLD8(op, finish) finish(Y12); finish(Y13); finish(Y14); finish(Y15)

// Two rows share a vector, so there are two divisions.
#define HALVES(op, finish, a, b) \
	VBLENDPS $0xf0, b, a, Y4; VPERM2F128 $0x21, b, a, Y5; op Y5, Y4, Y4; finish(Y4); \
	VPERM2F128 $0x00, Y4, Y4, a; VPERM2F128 $0x11, Y4, Y4, b

#define FOLD4(op, finish) HALVES(op, finish, Y12, Y13); HALVES(op, finish, Y14, Y15)

// A transposing fold brings all four rows into one vector, so there is one division.
#define FOLD1(op, finish) \
	VUNPCKLPS Y13, Y12, Y4; VUNPCKHPS Y13, Y12, Y5; op Y5, Y4, Y4; \
	VUNPCKLPS Y15, Y14, Y6; VUNPCKHPS Y15, Y14, Y7; op Y7, Y6, Y6; \
	VUNPCKLPD Y6, Y4, Y5;   VUNPCKHPD Y6, Y4, Y7;   op Y7, Y5, Y4; \
	HEADS4(op, Y4); finish(Y4);                                    \
	VPERMILPS $0x00, Y4, Y12; VPERMILPS $0x55, Y4, Y13; VPERMILPS $0xaa, Y4, Y14; VPERMILPS $0xff, Y4, Y15

// ADDRESS points x and dst at an abi.Row, for the softmaxBlock in AX.
#define ADDRESS(at, x, dst) \
	MOVLQSX (at+0)(BX), x; MOVQ x, dst;                                                \
	MOVLQSX (at+4)(BX), DX; IMULQ softmaxBlock_step(AX), DX;                           \
	IMULQ softmaxBlock_xStride(AX), x;     ADDQ softmaxBlock_x(AX), x;     ADDQ DX, x; \
	IMULQ softmaxBlock_dstStride(AX), dst; ADDQ softmaxBlock_dst(AX), dst; ADDQ DX, dst

// REST sets DX to the bytes that an abi.Row has past the first SI.
#define REST(at) MOVLQSX (at+8)(BX), DX; IMULQ softmaxBlock_step(AX), DX; SUBQ SI, DX

// ---- Short rows, four at a time ----

// ROWS takes one step on each row: its place in the list, its pointers, its value, its maximum or sum, its stack slot.
#define ROWS(step) \
	step(0, R8, R12, Y0, Y12, 0); step(12, R9, R13, Y1, Y13, 32); step(24, R10, R14, Y2, Y14, 64); step(36, R11, DI, Y3, Y15, 96)

// OPEN loads the last 1 to 8 elements of a row, with -Inf after them. They stay in a register to the end.
#define OPEN(at, x, dst, v, acc, slot) \
	ADDRESS(at, x, dst); REST(at); NEGQ DX;  \
	VMOVUPS 128(CX)(DX*1), Y4;               \
	VMASKMOVPS (x)(SI*1), Y4, v;             \
	VANDNPS minusInf<>(SB), Y4, Y4;          \
	VORPS Y4, v, v;                          \
	VMAXPS lowest<>(SB), v, acc

#define ROW_MAX(at, x, dst, v, acc, slot)     VMAXPS (x)(SI*1), acc, acc
#define ROW_SUB(at, x, dst, v, acc, slot)     VSUBPS acc, v, v
#define ROW_SPILL(at, x, dst, v, acc, slot)   VMOVUPS acc, slot(SP); VMOVUPS v, (128+slot)(SP)
#define ROW_START(at, x, dst, v, acc, slot)   VMOVAPS v, acc
#define ROW_LOAD(at, x, dst, v, acc, slot)    VMOVUPS (x)(SI*1), v; VSUBPS slot(SP), v, v
#define ROW_ADD(at, x, dst, v, acc, slot)     VADDPS v, acc, acc
#define ROW_STORE(at, x, dst, v, acc, slot)   VMOVUPS v, (dst)(SI*1)
#define ROW_SCALE(at, x, dst, v, acc, slot)   VMULPS (dst)(SI*1), acc, v
#define ROW_RESTORE(at, x, dst, v, acc, slot) VMOVUPS (128+slot)(SP), v

// CLOSE stores a row's last elements as 8, or as 4, 2 and 1: a masked store is slow on AMD.
#define CLOSE(at, x, dst, v, acc, slot) \
	VMULPS v, acc, Y4; REST(at); ADDQ SI, dst;                                            \
	TESTB $32, DX; JEQ 3(PC); VMOVUPS Y4, (dst); JMP 14(PC);                              \
	TESTB $16, DX; JEQ 4(PC); VMOVUPS X4, (dst); VEXTRACTF128 $1, Y4, X4; ADDQ $16, dst;  \
	TESTB $8, DX;  JEQ 4(PC); VMOVSD X4, (dst);  VMOVHLPS X4, X4, X4;     ADDQ $8, dst;   \
	TESTB $4, DX;  JEQ 2(PC); VMOVSS X4, (dst)

#define QUADS(name, FOLD) \
TEXT name(SB), NOSPLIT, $264-40;                          \
	MOVQ b+0(FP), AX;                                     \
	MOVQ rows_base+8(FP), BX;                             \
	MOVQ rows_len+16(FP), DX; MOVQ DX, 256(SP);           \
	LEAQ window<>(SB), CX;                                \
quad:                                                     \
	MOVQ body+32(FP), SI;                                 \
	ROWS(OPEN);                                           \
	MOVQ softmaxBlock_ahead(AX), DX;                      \
	PREFETCHT0 (R8)(DX*1); PREFETCHT0 (R10)(DX*1);        \
	TESTQ SI, SI; JNE maxima;                             \
	FOLD(VMAXPS, LEAVE); ROWS(ROW_SUB); EXP;              \
	ROWS(ROW_START); FOLD(VADDPS, INVERT);                \
	JMP close;                                            \
maxima:                                                   \
	SUBQ $32, SI; ROWS(ROW_MAX); JNE maxima;              \
	FOLD(VMAXPS, LEAVE); ROWS(ROW_SUB); EXP;              \
	ROWS(ROW_SPILL); ROWS(ROW_START);                     \
exps:                                                     \
	ROWS(ROW_LOAD); EXP; ROWS(ROW_ADD); ROWS(ROW_STORE);  \
	ADDQ $32, SI; CMPQ SI, body+32(FP); JLT exps;         \
	FOLD(VADDPS, INVERT);                                 \
	XORL SI, SI;                                          \
scale:                                                    \
	ROWS(ROW_SCALE); ROWS(ROW_STORE);                     \
	ADDQ $32, SI; CMPQ SI, body+32(FP); JLT scale;        \
	ROWS(ROW_RESTORE);                                    \
close:                                                    \
	ROWS(CLOSE);                                          \
	ADDQ $48, BX; SUBQ $4, 256(SP); JNE quad;             \
	VZEROUPPER;                                           \
	RET

// ---- A long row, in chunks of four vectors ----

// CHUNK takes one step on each vector of the chunk at SI, which is of x in R8 and of dst in DI.
#define CHUNK(step) step(0, Y0, Y12); step(32, Y1, Y13); step(64, Y2, Y14); step(96, Y3, Y15)

#define FIRST(at, v, acc)   VMOVUPS at(R8)(SI*1), acc
#define MAX(at, v, acc)     VMAXPS at(R8)(SI*1), acc, acc
#define LOAD(at, v, acc)    VMOVUPS at(R8)(SI*1), v; VSUBPS 128(SP), v, v
#define SPILL(at, v, acc)   VMOVUPS v, at(SP); VMOVUPS at(CX)(R11*1), acc; VANDNPS v, acc, acc
#define KEEP(at, v, acc)    VMOVUPS v, at(DI)(SI*1); VADDPS v, acc, acc
#define SCALE(at, v, acc)   VMULPS at(DI)(SI*1), Y12, v; VMOVUPS v, at(DI)(SI*1)
#define RESTORE(at, v, acc) VMULPS at(SP), Y12, v; VMOVUPS v, at(DI)(SI*1)

#define JOIN(op) op Y13, Y12, Y12; op Y15, Y14, Y14; op Y14, Y12, Y12

// The last chunk, at R9, ends with the row and overlaps the others, which end at R10. Its
// exps come first, before a softmax in place overwrites them, and wait on the stack.
#define LONG(name, HEADS) \
TEXT name(SB), NOSPLIT, $160-16;                                  \
	MOVQ b+0(FP), AX;                                             \
	MOVQ row+8(FP), BX;                                           \
	ADDRESS(0, R8, DI);                                           \
	XORL SI, SI; REST(0);                                         \
	LEAQ -128(DX), R9;                                            \
	LEAQ -1(DX), R10; ANDQ $-128, R10;                            \
	MOVQ DX, R11; SUBQ R10, R11;                                  \
	LEAQ window<>(SB), CX;                                        \
	MOVQ softmaxBlock_ahead(AX), DX;                              \
	LEAQ (R8)(DX*1), R12; LEAQ (DI)(DX*1), R13;                   \
	MOVQ R9, SI; CHUNK(FIRST);                                    \
	XORL SI, SI;                                                  \
maxima:                                                           \
	CHUNK(MAX); ADDQ $128, SI; CMPQ SI, R10; JLT maxima;          \
	JOIN(VMAXPS); HEADS(VMAXPS, Y12);                             \
	VMAXPS lowest<>(SB), Y12, Y12; VMOVUPS Y12, 128(SP);          \
	MOVQ R9, SI; CHUNK(LOAD); EXP; CHUNK(SPILL);                  \
	XORL SI, SI;                                                  \
exps:                                                             \
	PREFETCHT0 (R12)(SI*1); PREFETCHT0 64(R12)(SI*1);             \
	PREFETCHT0 (R13)(SI*1); PREFETCHT0 64(R13)(SI*1);             \
	CHUNK(LOAD); EXP; CHUNK(KEEP);                                \
	ADDQ $128, SI; CMPQ SI, R10; JLT exps;                        \
	JOIN(VADDPS); HEADS(VADDPS, Y12); INVERT(Y12);                \
	XORL SI, SI;                                                  \
scale:                                                            \
	CHUNK(SCALE); ADDQ $128, SI; CMPQ SI, R10; JLT scale;         \
	MOVQ R9, SI; CHUNK(RESTORE);                                  \
	VZEROUPPER;                                                   \
	RET

QUADS(·quads1, FOLD1)
QUADS(·quads4, FOLD4)
QUADS(·quads8, FOLD8)
LONG(·long1, HEADS1)
LONG(·long4, HEADS4)
LONG(·long8, HEADS8)
