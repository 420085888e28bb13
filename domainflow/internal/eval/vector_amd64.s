//go:build !purego

#include "textflag.h"

// Each operation is a macro that computes Y0 from Y0, Y1 and Y2. LOOP applies it
// to four words at a time, and then to each word that is left in the lowest lane.

#define LOAD2(MOVE, A, B, C) MOVE (SI)(AX*8), A; MOVE (DX)(AX*8), B
#define LOAD3(MOVE, A, B, C) LOAD2(MOVE, A, B, C); MOVE (BX)(AX*8), C

#define LOOP(LOAD, OP) \
	MOVQ dst_base+0(FP), DI \
	MOVQ dst_len+8(FP), CX \
	MOVQ a_base+24(FP), SI \
	MOVQ b_base+48(FP), DX \
	MOVQ c_base+72(FP), BX \
	XORQ AX, AX \
	MOVQ CX, R8 \
	ANDQ $-4, R8 \
	JZ   rest \
	PCALIGN $32 \
four: \
	LOAD(VMOVDQU, Y0, Y1, Y2) \
	OP \
	VMOVDQU Y0, (DI)(AX*8) \
	ADDQ $4, AX \
	CMPQ AX, R8 \
	JLT  four \
rest: \
	CMPQ AX, CX \
	JGE  done \
	LOAD(VMOVQ, X0, X1, X2) \
	OP \
	VMOVQ X0, (DI)(AX*8) \
	INCQ AX \
	JMP  rest \
done: \
	VZEROUPPER \
	RET

#define ADD_F VADDPD Y1, Y0, Y0
TEXT ·addFloats(SB), NOSPLIT, $0-96
	LOOP(LOAD2, ADD_F)

#define SUB_F VSUBPD Y1, Y0, Y0
TEXT ·subFloats(SB), NOSPLIT, $0-96
	LOOP(LOAD2, SUB_F)

#define MUL_F VMULPD Y1, Y0, Y0
TEXT ·mulFloats(SB), NOSPLIT, $0-96
	LOOP(LOAD2, MUL_F)

#define DIV_F VDIVPD Y1, Y0, Y0
TEXT ·divFloats(SB), NOSPLIT, $0-96
	LOOP(LOAD2, DIV_F)

// VMINPD picks by position on a NaN or two zeros. Both ways round, ORed, give NaN or -0.
#define MIN_F VMINPD Y1, Y0, Y2; VMINPD Y0, Y1, Y3; VORPD Y2, Y3, Y0
TEXT ·minFloats(SB), NOSPLIT, $0-96
	LOOP(LOAD2, MIN_F)

#define MAX_F VMAXPD Y1, Y0, Y2; VMAXPD Y0, Y1, Y3; VCMPPD $3, Y1, Y0, Y0; VANDPD Y2, Y3, Y2; VORPD Y2, Y0, Y0
TEXT ·maxFloats(SB), NOSPLIT, $0-96
	LOOP(LOAD2, MAX_F)

#define MULADD_F VMULPD Y1, Y0, Y0; VADDPD Y2, Y0, Y0
TEXT ·mulAddFloats(SB), NOSPLIT, $0-96
	LOOP(LOAD3, MULADD_F)

#define ROUND_F VCVTPD2PSY Y0, X0; VCVTPS2PD X0, Y0
TEXT ·roundFloats32(SB), NOSPLIT, $0-96
	LOOP(LOAD2, ROUND_F)

#define ADD_I VPADDQ Y1, Y0, Y0
TEXT ·addInts(SB), NOSPLIT, $0-96
	LOOP(LOAD2, ADD_I)

#define SUB_I VPSUBQ Y1, Y0, Y0
TEXT ·subInts(SB), NOSPLIT, $0-96
	LOOP(LOAD2, SUB_I)

#define MIN_I VPCMPGTQ Y1, Y0, Y2; VPBLENDVB Y2, Y1, Y0, Y0
TEXT ·minInts(SB), NOSPLIT, $0-96
	LOOP(LOAD2, MIN_I)

#define MAX_I VPCMPGTQ Y0, Y1, Y2; VPBLENDVB Y2, Y1, Y0, Y0
TEXT ·maxInts(SB), NOSPLIT, $0-96
	LOOP(LOAD2, MAX_I)

#define EQ_I VPCMPEQQ Y1, Y0, Y0; VPSRLQ $63, Y0, Y0
TEXT ·equalInts(SB), NOSPLIT, $0-96
	LOOP(LOAD2, EQ_I)

#define NE_I VPCMPEQQ Y1, Y0, Y0; VPCMPEQQ Y1, Y1, Y1; VPSUBQ Y1, Y0, Y0
TEXT ·notEqualInts(SB), NOSPLIT, $0-96
	LOOP(LOAD2, NE_I)

#define LT_I VPCMPGTQ Y0, Y1, Y0; VPSRLQ $63, Y0, Y0
TEXT ·lessInts(SB), NOSPLIT, $0-96
	LOOP(LOAD2, LT_I)

#define CHOOSE_I VPXOR Y3, Y3, Y3; VPCMPEQQ Y3, Y0, Y0; VPBLENDVB Y0, Y2, Y1, Y0
TEXT ·chooseInts(SB), NOSPLIT, $0-96
	LOOP(LOAD3, CHOOSE_I)

#define MUL_I VPMULDQ Y1, Y0, Y0
TEXT ·mulNarrowInts(SB), NOSPLIT, $0-96
	LOOP(LOAD2, MUL_I)

#define MULADD_I VPMULDQ Y1, Y0, Y0; VPADDQ Y2, Y0, Y0
TEXT ·mulAddNarrowInts(SB), NOSPLIT, $0-96
	LOOP(LOAD3, MULADD_I)

#define WRAP_I VPAND Y1, Y0, Y0; VPXOR Y2, Y0, Y0; VPSUBQ Y2, Y0, Y0
TEXT ·wrapInts(SB), NOSPLIT, $0-96
	LOOP(LOAD3, WRAP_I)

// x-x is 0 for a finite x and NaN for any other. The last load may overlap the one before.
TEXT ·allFiniteVector(SB), NOSPLIT, $0-25
	MOVQ words_base+0(FP), SI
	MOVQ words_len+8(FP), CX
	LEAQ -32(SI)(CX*8), CX
	VMOVDQU (CX), Y0
	VSUBPD Y0, Y0, Y0
	PCALIGN $32
four:
	VMOVDQU (SI), Y1
	VSUBPD Y1, Y1, Y1
	VPOR Y1, Y0, Y0
	ADDQ $32, SI
	CMPQ SI, CX
	JB   four
	VPTEST Y0, Y0
	SETEQ ret+24(FP)
	VZEROUPPER
	RET

// Each step compares four neighbouring differences. The last may overlap the one before.
TEXT ·progressionVector(SB), NOSPLIT, $0-40
	MOVQ words_base+0(FP), SI
	MOVQ words_len+8(FP), CX
	VPBROADCASTQ step+24(FP), Y2
	LEAQ -5(CX), DX
	XORQ AX, AX
	PCALIGN $32
four:
	VPADDQ (SI)(AX*8), Y2, Y0
	VPXOR 8(SI)(AX*8), Y0, Y0
	VPTEST Y0, Y0
	JNZ  broken
	ADDQ $4, AX
	CMPQ AX, DX
	JLT  four
	VPADDQ (SI)(DX*8), Y2, Y0
	VPXOR 8(SI)(DX*8), Y0, Y0
	VPTEST Y0, Y0
	JNZ  broken
	LEAQ -1(CX), AX
broken:
	INCQ AX
	MOVQ AX, ret+32(FP)
	VZEROUPPER
	RET

TEXT ·addTermVector(SB), NOSPLIT, $0-72
	MOVQ dst_base+0(FP), DI
	MOVQ dst_len+8(FP), CX
	MOVQ x_base+24(FP), SI
	VPBROADCASTQ keep+48(FP), Y1
	VPBROADCASTQ constant+56(FP), Y2
	VPBROADCASTQ coef+64(FP), Y3
	XORQ AX, AX
	PCALIGN $32
four:
	VPAND (DI)(AX*8), Y1, Y0
	VPMULDQ (SI)(AX*8), Y3, Y4
	VPADDQ Y2, Y0, Y0
	VPADDQ Y4, Y0, Y0
	VMOVDQU Y0, (DI)(AX*8)
	ADDQ $4, AX
	CMPQ AX, CX
	JLT  four
	VZEROUPPER
	RET

#define SPREAD(VALUE, X, Y) MOVQ VALUE, R9; VMOVQ R9, X; VPBROADCASTQ X, Y

TEXT ·roundVector(SB), NOSPLIT, $0-64
	MOVQ dst_base+0(FP), DI
	MOVQ dst_len+8(FP), CX
	MOVQ src_base+24(FP), SI
	MOVQ s+48(FP), DX
	VPBROADCASTQ 0(DX), Y8   // Least
	VPBROADCASTQ 8(DX), Y9   // Greatest
	VPBROADCASTQ 16(DX), Y10 // Dropped
	MOVBQZX 24(DX), R8       // Tapers
	NEGQ R8
	SPREAD(R8, X11, Y11)
	SPREAD($0x7fffffffffffffff, X12, Y12)
	SPREAD($1, X13, Y13)
	SPREAD($256, X14, Y14)
	VPXOR Y7, Y7, Y7
	ANDQ $-4, CX
	XORQ AX, AX
four:
	CMPQ AX, CX
	JGE  done
	VMOVDQU  (SI)(AX*8), Y0
	VPAND    Y12, Y0, Y1 // the magnitude
	VPCMPGTQ Y1, Y8, Y2
	VPCMPGTQ Y9, Y1, Y3
	VPOR     Y3, Y2, Y2
	VPTEST   Y1, Y2      // some magnitude is out of range, and not 0
	JNZ      done

	VPAND    Y11, Y2, Y4
	VPANDN   Y0, Y4, Y0  // a posit has only one zero

	// A posit's k is a quarter of the exponent, rounded down.
	VPSRLQ   $52, Y1, Y3
	VPADDQ   Y13, Y3, Y3
	VPSRLQ   $2, Y3, Y3
	VPSUBQ   Y14, Y3, Y3
	VPCMPGTQ Y3, Y7, Y4
	VPXOR    Y4, Y3, Y3
	VPAND    Y11, Y3, Y3
	VPANDN   Y3, Y2, Y3  // a zero has no regime
	VPADDQ   Y10, Y3, Y3 // the bits to drop

	VPSRLVQ  Y3, Y0, Y4
	VPAND    Y13, Y4, Y4
	VPSLLVQ  Y3, Y13, Y5
	VPSRLQ   $1, Y5, Y5
	VPSUBQ   Y13, Y5, Y5
	VPADDQ   Y5, Y0, Y0
	VPADDQ   Y4, Y0, Y0
	VPSRLVQ  Y3, Y0, Y0
	VPSLLVQ  Y3, Y0, Y0
	VMOVDQU  Y0, (DI)(AX*8)
	ADDQ $4, AX
	JMP  four
done:
	MOVQ AX, ret+56(FP)
	VZEROUPPER
	RET
