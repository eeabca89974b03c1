//go:build !race

#include "textflag.h"

#define SYS_clone 56
#define CLONE_VM 0x100
#define SIGCHLD 17

// func cloneShared(p *plan, stackTop uintptr) int
TEXT ·cloneShared(SB), NOSPLIT, $8-24
	MOVQ	p+0(FP), R12 // the child cannot reach this frame
	MOVQ	$(CLONE_VM|SIGCHLD), DI
	MOVQ	stackTop+8(FP), SI
	XORL	DX, DX
	XORL	R10, R10
	XORL	R8, R8
	MOVL	$SYS_clone, AX
	SYSCALL
	TESTQ	AX, AX
	JEQ	child
	MOVQ	AX, ret+16(FP)
	RET

child:
	MOVQ	R12, 0(SP)
	CALL	·runChild(SB)
	INT	$3 // not reached
