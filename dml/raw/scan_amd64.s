#include "textflag.h"

// EMIT stores the offset of the lowest bit of AX and clears it. Past the last
// bit it stores garbage, which the next block overwrites.
#define EMIT(at) \
	TZCNTQ AX, R9; \
	BLSRQ  AX, AX; \
	ADDL   BX, R9; \
	MOVL   R9, at(R11)

#define SPLAT(value, x, y) \
	MOVL         value, AX; \
	VMOVD        AX, x;     \
	VPBROADCASTB x, y

// func scanBlocks(data string, a, b byte, positions *uint32) (n, countB int, flags ScanFlags)
TEXT ·scanBlocks(SB), NOSPLIT, $0-49
	MOVQ         data_base+0(FP), SI
	MOVQ         data_len+8(FP), CX
	MOVQ         positions+24(FP), DI
	MOVBLZX      a+16(FP), DX
	SPLAT(DX, X0, Y0)
	MOVBLZX      b+17(FP), DX
	SPLAT(DX, X1, Y1)
	SPLAT($13, X2, Y2)
	SPLAT($34, X3, Y3)
	VPXOR        Y4, Y4, Y4            // all bytes, ORed
	VPXOR        Y5, Y5, Y5            // returns seen
	VPXOR        Y6, Y6, Y6            // quotes seen
	XORQ         BX, BX                // the block's offset
	XORQ         R10, R10              // the count of b

block:
	PREFETCHT0 2048(SI)(BX*1)
	VMOVDQU    (SI)(BX*1), Y7
	VMOVDQU    32(SI)(BX*1), Y8
	VPOR       Y7, Y4, Y4
	VPOR       Y8, Y4, Y4
	VPCMPEQB   Y7, Y2, Y9
	VPCMPEQB   Y8, Y2, Y10
	VPOR       Y9, Y10, Y9
	VPOR       Y9, Y5, Y5
	VPCMPEQB   Y7, Y3, Y9
	VPCMPEQB   Y8, Y3, Y10
	VPOR       Y9, Y10, Y9
	VPOR       Y9, Y6, Y6

	VPCMPEQB  Y7, Y1, Y9
	VPCMPEQB  Y8, Y1, Y10
	VPMOVMSKB Y9, DX
	VPMOVMSKB Y10, R8
	SHLQ      $32, R8
	ORQ       R8, DX
	POPCNTQ   DX, R8
	ADDQ      R8, R10
	VPCMPEQB  Y7, Y0, Y9
	VPCMPEQB  Y8, Y0, Y10
	VPMOVMSKB Y9, AX
	VPMOVMSKB Y10, R8
	SHLQ      $32, R8
	ORQ       R8, AX
	ORQ       DX, AX

	// Twelve at a time covers most blocks with no branch to mispredict.
	POPCNTQ AX, R8
	MOVQ    DI, R11
	LEAQ    (DI)(R8*4), DI

emit:
	EMIT(0)
	EMIT(4)
	EMIT(8)
	EMIT(12)
	EMIT(16)
	EMIT(20)
	EMIT(24)
	EMIT(28)
	EMIT(32)
	EMIT(36)
	EMIT(40)
	EMIT(44)
	ADDQ $48, R11
	CMPQ R11, DI
	JB   emit

	ADDQ $64, BX
	CMPQ BX, CX
	JB   block

	SUBQ      positions+24(FP), DI
	SHRQ      $2, DI
	MOVQ      DI, n+32(FP)
	MOVQ      R10, countB+40(FP)
	XORL      DX, DX
	VPMOVMSKB Y6, AX
	NEGL      AX                    // sets the carry if any bit is set
	ADCL      DX, DX
	VPMOVMSKB Y5, AX
	NEGL      AX
	ADCL      DX, DX
	VPMOVMSKB Y4, AX
	NEGL      AX
	ADCL      DX, DX
	MOVB      DX, flags+48(FP)
	VZEROUPPER
	RET
