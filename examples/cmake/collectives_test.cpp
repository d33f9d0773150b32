// A GoogleTest suite for two GPUs. With MISTAKE in its environment, the broadcast's ranks disagree on the root.
#include <cuda.h>
#include <cuda_runtime.h>
#include <gtest/gtest.h>
#include <nccl.h>
#include <nvml.h>

#include <cstdlib>

constexpr int kRanks = 2;

// Each rank starts with its number plus one.
class Collectives : public testing::Test {
  protected:
    void SetUp() override {
        ASSERT_EQ(ncclCommInitAll(comms, kRanks, nullptr), ncclSuccess);
        for (int rank = 0; rank < kRanks; rank++) {
            int value = rank + 1;
            ASSERT_EQ(cudaSetDevice(rank), cudaSuccess);
            ASSERT_EQ(cudaMalloc(&buffers[rank], sizeof value), cudaSuccess);
            ASSERT_EQ(cudaMemcpy(buffers[rank], &value, sizeof value, cudaMemcpyHostToDevice), cudaSuccess);
        }
    }

    void TearDown() override {
        for (int rank = 0; rank < kRanks; rank++) {
            ncclCommDestroy(comms[rank]);
            cudaFree(buffers[rank]);
        }
    }

    void ExpectOnEveryRank(int want) {
        for (int rank = 0; rank < kRanks; rank++) {
            int value = 0;
            ASSERT_EQ(cudaSetDevice(rank), cudaSuccess);
            ASSERT_EQ(cudaMemcpy(&value, buffers[rank], sizeof value, cudaMemcpyDeviceToHost), cudaSuccess);
            EXPECT_EQ(value, want) << "on rank " << rank;
        }
    }

    ncclComm_t comms[kRanks] = {};
    void *buffers[kRanks] = {};
};

TEST_F(Collectives, Broadcast) {
    ncclGroupStart();
    for (int rank = 0; rank < kRanks; rank++) {
        int root = std::getenv("MISTAKE") != nullptr ? rank : 1;
        ncclBroadcast(buffers[rank], buffers[rank], 1, ncclInt, root, comms[rank], nullptr);
    }
    ASSERT_EQ(ncclGroupEnd(), ncclSuccess);
    ExpectOnEveryRank(2);
}

TEST_F(Collectives, AllReduce) {
    ncclGroupStart();
    for (int rank = 0; rank < kRanks; rank++) ncclAllReduce(buffers[rank], buffers[rank], 1, ncclInt, ncclSum, comms[rank], nullptr);
    ASSERT_EQ(ncclGroupEnd(), ncclSuccess);
    ExpectOnEveryRank(3);
}

TEST(Machine, TheDriverAndNVMLSeeTheSameGPUs) {
    int of_driver = 0;
    ASSERT_EQ(cuInit(0), CUDA_SUCCESS);
    ASSERT_EQ(cuDeviceGetCount(&of_driver), CUDA_SUCCESS);
    unsigned of_nvml = 0;
    ASSERT_EQ(nvmlInit(), NVML_SUCCESS);
    ASSERT_EQ(nvmlDeviceGetCount(&of_nvml), NVML_SUCCESS);
    EXPECT_GE(of_driver, kRanks);
    EXPECT_GE(static_cast<int>(of_nvml), of_driver);
    nvmlShutdown();
}
