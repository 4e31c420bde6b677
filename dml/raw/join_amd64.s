#include "textflag.h"

// func joinRows(dst *byte, at, limit int, pieces []flatPiece, sel []int32, ends *int32) (rows, length int)
TEXT ·joinRows(SB), NOSPLIT, $0-96
	MOVQ dst+0(FP), R8
	MOVQ at+8(FP), DI
	ADDQ R8, DI                 // where the next byte goes
	MOVQ limit+16(FP), R9
	ADDQ R8, R9
	MOVQ pieces_len+32(FP), R10
	LEAQ (R10)(R10*2), R10
	SHLQ $3, R10
	ADDQ pieces_base+24(FP), R10 // the end of the pieces
	XORQ R11, R11               // rows done

row:
	MOVQ    DI, R13             // the row's start
	MOVQ    sel_base+48(FP), AX
	MOVLQSX (AX)(R11*4), R12
	SHLQ    $4, R12             // the row's offset among string headers
	MOVQ    pieces_base+24(FP), BX

piece:
	MOVQ  (BX), AX
	XORL  CX, CX
	TESTQ AX, AX
	JZ    measured
	MOVQ  (AX)(R12*1), SI
	MOVQ  8(AX)(R12*1), CX

measured:
	LEAQ  (DI)(CX*1), DX        // the cell's end
	CMPQ  DX, R9
	JA    full
	TESTQ CX, CX
	JZ    suffix

	// Whole vectors are read, up to 63 bytes too many, unless that would leave the page.
	LEAL    -1(SI)(CX*1), AX
	NOTL    AX
	TESTL   $0xFC0, AX
	JZ      exact
	VMOVDQU (SI), Y0
	VMOVDQU Y0, (DI)
	CMPQ    CX, $32
	JBE     suffix

long:
	VMOVDQU 32(SI), Y0
	VMOVDQU 64(SI), Y1
	VMOVDQU Y0, 32(DI)
	VMOVDQU Y1, 64(DI)
	ADDQ    $64, SI
	ADDQ    $64, DI
	SUBQ    $64, CX
	CMPQ    CX, $32
	JG      long

suffix:
	MOVQ 8(BX), AX
	MOVQ AX, (DX)
	MOVQ 16(BX), DI
	ADDQ DX, DI
	ADDQ $24, BX
	CMPQ BX, R10
	JB   piece

	MOVQ  ends+72(FP), AX
	TESTQ AX, AX
	JZ    next
	MOVQ  DI, DX
	SUBQ  R8, DX
	SHRQ  $2, R12
	MOVL  DX, (AX)(R12*1)

next:
	INCQ R11
	CMPQ R11, sel_len+56(FP)
	JB   row
	MOVQ DI, R13

full:
	SUBQ R8, R13
	MOVQ R11, rows+80(FP)
	MOVQ R13, length+88(FP)
	VZEROUPPER
	RET

exact:
	REP
	MOVSB
	JMP suffix
