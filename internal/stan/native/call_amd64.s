//go:build unix

#include "go_asm.h"
#include "textflag.h"

// func call(code unsafe.Pointer, r *Registers) int
TEXT ·call(SB), NOSPLIT, $8-24
	MOVQ r+8(FP), CX
	MOVQ Registers_DI(CX), DI
	MOVQ Registers_SI(CX), SI
	MOVQ Registers_R8(CX), R8
	MOVQ Registers_R10(CX), R10
	MOVQ Registers_R9(CX), R9
	MOVQ Registers_R11(CX), R11
	MOVQ Registers_R12(CX), R12
	MOVQ Registers_R13(CX), R13
	MOVQ Registers_BX(CX), BX
	MOVQ code+0(FP), AX
	CALL AX
	MOVQ r+8(FP), CX
	MOVQ R9, Registers_R9(CX)
	MOVQ R11, Registers_R11(CX)
	MOVQ R12, Registers_R12(CX)
	MOVQ R13, Registers_R13(CX)
	MOVQ BX, Registers_BX(CX)
	MOVQ AX, ret+16(FP)
	RET
