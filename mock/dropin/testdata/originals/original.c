/* Plays a vendor's own NCCL and CUDA runtime. Its versions are 1, which the mock's are not. */
int ncclGetVersion(int *version) {
    *version = 1;
    return 0;
}

int cudaRuntimeGetVersion(int *version) { return ncclGetVersion(version); }

#ifdef LARGE
__asm__(".text\n.space 300000");
#endif
