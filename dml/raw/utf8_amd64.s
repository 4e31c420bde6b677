#include "textflag.h"

#define SPLAT(value, x, y) \
	MOVL         value, AX; \
	VMOVD        AX, x;     \
	VPBROADCASTB x, y

// func soundBlocks(data string, faults *[3][16]byte) bool
TEXT ·soundBlocks(SB), NOSPLIT, $0-25
	MOVQ           data_base+0(FP), SI
	MOVQ           data_len+8(FP), CX
	MOVQ           faults+16(FP), DX
	VBROADCASTI128 (DX), Y0
	VBROADCASTI128 16(DX), Y1
	VBROADCASTI128 32(DX), Y2
	SPLAT($0x0F, X3, Y3)
	SPLAT($0x60, X4, Y4)               // leaves the high bit in E0 and up
	SPLAT($0x70, X5, Y5)               // and in F0 and up
	SPLAT($0x80, X6, Y6)
	VPXOR          Y7, Y7, Y7          // the faults seen
	MOVQ           $3, BX

block:
	VMOVDQU -1(SI)(BX*1), Y8
	VMOVDQU (SI)(BX*1), Y10
	VPSRLW  $4, Y8, Y9
	VPSRLW  $4, Y10, Y10
	VPAND   Y3, Y8, Y8
	VPAND   Y3, Y9, Y9
	VPAND   Y3, Y10, Y10
	VPSHUFB Y9, Y0, Y9
	VPSHUFB Y8, Y1, Y8
	VPSHUFB Y10, Y2, Y10
	VPAND   Y9, Y8, Y8
	VPAND   Y10, Y8, Y8

	// The last fault must show in the third and fourth bytes of a character, and nowhere else.
	VMOVDQU  -2(SI)(BX*1), Y9
	VMOVDQU  -3(SI)(BX*1), Y10
	VPSUBUSB Y4, Y9, Y9
	VPSUBUSB Y5, Y10, Y10
	VPOR     Y10, Y9, Y9
	VPAND    Y6, Y9, Y9
	VPXOR    Y9, Y8, Y8
	VPOR     Y8, Y7, Y7

	ADDQ $32, BX
	CMPQ BX, CX
	JB   block

	VPTEST Y7, Y7
	SETEQ  ret+24(FP)
	VZEROUPPER
	RET
