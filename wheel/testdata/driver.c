/* A driver that has one GPU, and is not the mock's. */
int cuInit(unsigned flags) { return (int)flags; }

int cuDeviceGetCount(int *count) {
    *count = 1;
    return 0;
}
