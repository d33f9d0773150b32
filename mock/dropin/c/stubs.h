/* How each absent.c defines the functions that the mock lacks.
 *
 * STUB(name, refusal) defines a weak function, which any other definition overrides. It hands its own name to
 * "STUB_REFUSAL int refusal(const char *function)", in which STUB_CALLER is the return address of whoever called the stub.
 * SECOND_NAME(name, target) defines a weak function that is the target, whatever its parameters and whichever file defines it.
 *
 * Both are assembly on x86-64 and arm64, since the compiler would take seconds over so many functions.
 * On any other processor a stub is C, and there are no second names. */
#ifndef ALLCHECK_STUBS_H
#define ALLCHECK_STUBS_H

#include "attributes.h"

/* Each function starts with the mark of a place to which an indirect call may go. */
#if defined(__x86_64__)
#define LANDING_PAD "endbr64\n"
#define PASS_LABEL_1 "leaq 1b(%rip), %rdi\n"
#define JUMP(target) "jmp " #target "@PLT\n"
#elif defined(__aarch64__)
#define LANDING_PAD "hint #34\n"
#define PASS_LABEL_1 "adrp x0, 1b\nadd x0, x0, :lo12:1b\n"
#define JUMP(target) "b " #target "\n"
#endif

#ifdef JUMP
#define WEAK_FUNCTION(name, instructions) \
    ".pushsection .text\n.balign 4\n.weak " #name "\n.type " #name ", %function\n" #name ":\n" LANDING_PAD instructions \
    ".size " #name ", . - " #name "\n.popsection\n"
#define STUB(name, refusal) __asm__(".pushsection .rodata\n1: .asciz \"" #name "\"\n.popsection\n" WEAK_FUNCTION(name, PASS_LABEL_1 JUMP(refusal)));
#define SECOND_NAME(name, target) __asm__(WEAK_FUNCTION(name, JUMP(target)));
#define STUB_REFUSAL HIDDEN __attribute__((used))
#else
#define STUB(name, refusal) __attribute__((weak)) int name(void) { return refusal(#name); }
#define SECOND_NAME(name, target)
#define STUB_REFUSAL static inline __attribute__((always_inline))
#endif

#define STUB_CALLER __builtin_return_address(0)

/* The advice to a program that calls a KERNEL_FUNCTION of exports.h. */
#define NO_KERNELS "it runs no kernels, so do the same work on the host when testing"

#endif
