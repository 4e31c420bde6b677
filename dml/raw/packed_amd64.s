#include "textflag.h"

#define SPLAT(value, x, y) \
	MOVQ         value, AX; \
	VMOVQ        AX, x;     \
	VPBROADCASTQ x, y

// func packedFours(values []int64, cells []string, shape *PackedShape, order *[16]byte) int
TEXT ·packedFours(SB), NOSPLIT, $0-72
	MOVQ           values_base+0(FP), DI
	MOVQ           cells_base+24(FP), SI
	MOVQ           cells_len+32(FP), CX
	MOVQ           shape+48(FP), DX
	VBROADCASTI128 (DX), Y4            // signs
	VPBROADCASTQ   16(DX), Y5          // spare
	VPBROADCASTQ   24(DX), Y6          // width
	MOVQ           order+56(FP), DX
	VBROADCASTI128 (DX), Y7
	SPLAT($0xFF8, X8, Y8)
	SPLAT($0x0F0F0F0F0F0F0F0F, X9, Y9)
	SPLAT($0x8888888888888888, X10, Y10)
	SPLAT($0x6401640164016401, X11, Y11) // bytes 1 and 100
	SPLAT($0x2710000127100001, X12, Y12) // words 1 and 10,000
	SPLAT($100000000, X13, Y13)
	VPXOR          Y14, Y14, Y14
	XORQ           BX, BX

four:
	// Each cell must have the width, and not start in the last word of a page.
	VMOVDQU     (SI), Y0
	VMOVDQU     32(SI), Y1
	VPUNPCKHQDQ Y1, Y0, Y2
	VPUNPCKLQDQ Y1, Y0, Y0
	VPXOR       Y6, Y2, Y2
	VPAND       Y8, Y0, Y0
	VPCMPEQQ    Y8, Y0, Y0
	VPOR        Y0, Y2, Y2
	VPTEST      Y2, Y2
	JNZ         done

	MOVQ        (SI), R8
	MOVQ        16(SI), R9
	MOVQ        32(SI), R10
	MOVQ        48(SI), R11
	VMOVQ       (R8), X0
	VPINSRQ     $1, (R9), X0, X0
	VMOVQ       (R10), X1
	VPINSRQ     $1, (R11), X1, X1
	VINSERTI128 $1, X1, Y0, Y0
	VPSHUFB     Y7, Y0, Y0

	VPAND   Y9, Y0, Y1
	VPSHUFB Y1, Y4, Y1
	VPSLLQ  $56, Y1, Y1
	VPSRLQ  $56, Y1, Y1   // the signs
	VPSRLQ  $4, Y0, Y0    // the digits

	// A half-byte is over 9 if it has its top bit and one of the next two.
	VPSLLQ $1, Y0, Y2
	VPSLLQ $2, Y0, Y3
	VPOR   Y3, Y2, Y2
	VPAND  Y10, Y2, Y2
	VPOR   Y5, Y2, Y2
	VPAND  Y0, Y2, Y2
	VPSRLQ $1, Y1, Y3
	VPOR   Y3, Y2, Y2
	VPTEST Y2, Y2
	JNZ    done

	// Pairs of digits become bytes, by taking off six times the higher; then words, halves and the whole.
	VPSRLQ     $4, Y0, Y2
	VPAND      Y9, Y2, Y2
	VPADDB     Y2, Y2, Y2
	VPADDB     Y2, Y2, Y3
	VPSUBB     Y2, Y0, Y0
	VPSUBB     Y3, Y0, Y0
	VPMADDUBSW Y11, Y0, Y0
	VPMADDWD   Y12, Y0, Y0
	VPSRLQ     $32, Y0, Y2
	VPMULUDQ   Y13, Y2, Y2
	VPBLENDD   $0xAA, Y14, Y0, Y0
	VPADDQ     Y2, Y0, Y0
	VPSUBQ     Y1, Y14, Y2
	VPXOR      Y2, Y0, Y0
	VPADDQ     Y1, Y0, Y0
	VMOVDQU    Y0, (DI)(BX*8)

	ADDQ $64, SI
	ADDQ $4, BX
	CMPQ BX, CX
	JB   four

done:
	MOVQ BX, ret+64(FP)
	VZEROUPPER
	RET
