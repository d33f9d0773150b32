#include "go_asm.h"
#include "textflag.h"

// func readStack(into *stack)
TEXT ·readStack(SB), NOSPLIT|NOFRAME, $0-8
	MOVQ into+0(FP), DI
	MOVQ BP, AX
	MOVQ $(2*const_depth), CX

next:
	TESTQ AX, AX
	JZ    done
	MOVQ  8(AX), DX
	MOVQ  DX, (DI)
	ADDQ  $8, DI
	MOVQ  (AX), DX
	SUBQ  AX, DX

	// A frame that is not a little above its callee's is the last one, or belongs to C.
	CMPQ DX, $0x100000
	JHI  done
	ADDQ DX, AX
	DECQ CX
	JNZ  next

done:
	RET
