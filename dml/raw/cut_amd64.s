#include "textflag.h"

// func cutPairs(cells []header, data string, starts, ends *uint32, stride int, trim uint32) (largest uint32)
TEXT ·cutPairs(SB), NOSPLIT, $0-76
	MOVQ cells_base+0(FP), DI
	MOVQ cells_len+8(FP), CX
	MOVQ starts+40(FP), SI
	MOVQ ends+48(FP), DX
	MOVQ stride+56(FP), BX
	SHLQ $2, BX

	// A register holds start, end, start, end; and then start, length, start, length.
	MOVL         trim+64(FP), AX
	NEGL         AX
	SHLQ         $32, AX
	INCQ         AX
	VMOVQ        AX, X0
	VPBROADCASTQ X0, X0                // 1 and -trim
	MOVQ         data_len+32(FP), AX
	MOVQ         AX, R8
	SHLQ         $32, R8
	LEAQ         -1(AX)(R8*1), AX
	VMOVQ        AX, X1
	VPBROADCASTQ X1, X1                // the last start and the greatest length
	MOVQ         data_base+24(FP), AX
	VMOVQ        AX, X2
	VINSERTI128  $1, X2, Y2, Y2        // the data's address, and 0
	VPXOR        X3, X3, X3

pair:
	VMOVD     (SI), X4
	VPINSRD   $1, (DX), X4, X4
	VPINSRD   $2, (SI)(BX*1), X4, X4
	VPINSRD   $3, (DX)(BX*1), X4, X4
	VPADDD    X0, X4, X4
	VPSLLQ    $32, X4, X5
	VPSUBD    X5, X4, X5
	VPMAXUD   X5, X4, X4
	VPMAXUD   X4, X3, X3
	VPMINUD   X1, X5, X5
	VPMOVZXDQ X5, Y5
	VPADDQ    Y2, Y5, Y5
	VMOVDQU   Y5, (DI)
	LEAQ      (SI)(BX*2), SI
	LEAQ      (DX)(BX*2), DX
	ADDQ      $32, DI
	SUBQ      $2, CX
	JNZ       pair

	VPSHUFD $0x4E, X3, X4
	VPMAXUD X4, X3, X3
	VPSHUFD $0xB1, X3, X4
	VPMAXUD X4, X3, X3
	VMOVD   X3, AX
	MOVL    AX, largest+72(FP)
	VZEROUPPER
	RET
