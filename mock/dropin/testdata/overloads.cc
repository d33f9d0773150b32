// Leaks a buffer from each of the C++ overloads that allocate. It counts on nccl.h to declare memset, as NVIDIA's examples do.
/* want: 1 bytes, created at @1 */
/* want: 2 bytes, created at @2 */
/* want: 3 bytes, created at @3 */
/* want: 4 bytes, created at @4 */
/* want: 512 bytes, created at @5 */
/* want: 6 bytes, created at @6 */
/* want: 7 bytes, created at @7 */
#include <nccl.h>

int main() {
    char *buffer;
    size_t pitch;
    cudaMemPool_t pool;
    cudaDeviceGetDefaultMemPool(&pool, 0);
    cudaMalloc(&buffer, 1); /* @1 */
    cudaMallocHost(&buffer, 2); /* @2 */
    memset(buffer, 0, 2);
    cudaHostAlloc(&buffer, 3, 0); /* @3 */
    cudaMallocManaged(&buffer, 4); /* @4 */
    cudaMallocPitch(&buffer, &pitch, 5, 1); /* @5 */
    cudaMallocAsync(&buffer, 6, 0); /* @6 */
    cudaMallocAsync(&buffer, 7, pool, 0); /* @7 */
    return cudaDeviceSynchronize();
}
