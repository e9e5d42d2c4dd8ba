#include "textflag.h"

// func prefetch(slot *byte)
TEXT ·prefetch(SB), NOSPLIT, $0-8
	MOVQ       slot+0(FP), AX
	PREFETCHT0 (AX)
	PREFETCHT0 64(AX)
	RET
