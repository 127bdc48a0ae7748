/* Preloaded into a process, this hides AVX-512 from it, so that every library takes its AVX2 path at full speed.
 *
 * Linux can make the CPUID instruction fault (see ARCH_SET_CPUID in arch_prctl(2)). The handler answers in its place.
 * A program that installs its own SIGSEGV handler crashes at its next CPUID: give pytest `-p no:faulthandler`.
 */
#define _GNU_SOURCE
#include <asm/prctl.h>
#include <cpuid.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

/* The AVX-512, AVX10 and AMX flags of leaf 7: EBX, ECX and EDX of subleaf 0, then EAX and EDX of subleaf 1. */
static const unsigned WIDE_B = 0xdc230000, WIDE_C = 0x00005842, WIDE_D = 0x03c0010c;
static const unsigned WIDE_1A = 0x00200020, WIDE_1D = 0x00080100;

static long allow_cpuid(int allowed) { return syscall(SYS_arch_prctl, ARCH_SET_CPUID, allowed); }

static void answer(int number, siginfo_t *fault, void *context) {
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    const unsigned char *code = (const unsigned char *)registers[REG_RIP];
    if (fault->si_code != SI_KERNEL || code[0] != 0x0f || code[1] != 0xa2) {
        signal(number, SIG_DFL);
        raise(number);
        return;
    }
    unsigned leaf = registers[REG_RAX], subleaf = registers[REG_RCX], a, b, c, d;
    allow_cpuid(1);
    __cpuid_count(leaf, subleaf, a, b, c, d);
    allow_cpuid(0);
    if (leaf == 7 && subleaf == 0) b &= ~WIDE_B, c &= ~WIDE_C, d &= ~WIDE_D;
    if (leaf == 7 && subleaf == 1) a &= ~WIDE_1A, d &= ~WIDE_1D;
    registers[REG_RAX] = a, registers[REG_RBX] = b, registers[REG_RCX] = c, registers[REG_RDX] = d;
    registers[REG_RIP] += 2;
}

__attribute__((constructor)) static void hide_avx512(void) {
    struct sigaction action = {.sa_sigaction = answer, .sa_flags = SA_SIGINFO};
    unsigned a, b, c, d;
    if (sigaction(SIGSEGV, &action, NULL) || allow_cpuid(0) || !__get_cpuid_count(7, 0, &a, &b, &c, &d) ||
        b & bit_AVX512F) {
        fputs("error: AVX-512 could not be hidden\n", stderr);
        _exit(1);
    }
}
