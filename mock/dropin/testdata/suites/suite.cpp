// The tests named Good* pass together. Each of the others has one finding, and is followed by a test that it must not spoil.
#include <allcheck.h>
#include <gtest/gtest.h>
#include <nccl.h>

#include <thread>

struct Pair : testing::Test {
    ncclComm_t comms[2];
    float *buffers[2];

    void SetUp() override {
        ASSERT_EQ(ncclCommInitAll(comms, 2, nullptr), ncclSuccess);
        for (int rank : {0, 1}) {
            cudaSetDevice(rank);
            cudaMalloc((void **)&buffers[rank], 64);
        }
    }
    void TearDown() override {
        for (int rank : {0, 1}) {
            ncclCommDestroy(comms[rank]);
            cudaFree(buffers[rank]);
        }
    }
    cudaError_t Sum(int rank, size_t count) {
        cudaSetDevice(rank);
        ncclAllReduce(buffers[rank], buffers[rank], count, ncclFloat, ncclSum, comms[rank], nullptr);
        return cudaStreamSynchronize(nullptr);
    }
    bool SumOnThreads(size_t first_count) {
        std::thread other([&] { Sum(1, 16); });
        cudaError_t result = Sum(0, first_count);
        other.join();
        return result == cudaSuccess;
    }
    void ExpectHealth() {
        EXPECT_EQ(cudaGetLastError(), cudaSuccess);
        EXPECT_STREQ(ncclGetLastError(nullptr), "");
        EXPECT_TRUE(SumOnThreads(16));
    }
};

TEST_F(Pair, GoodBadRoot) { EXPECT_EQ(ncclBcast(buffers[0], 16, ncclFloat, 7, comms[0], nullptr), ncclInvalidArgument); }
TEST_F(Pair, GoodAfterRefusal) { ExpectHealth(); }

TEST_F(Pair, GoodExpected) {
    allcheck::ExpectMisuse expected("counts differ");
    ASSERT_TRUE(expected);
    EXPECT_FALSE(SumOnThreads(8));
}
TEST_F(Pair, GoodAfterExpected) { ExpectHealth(); }

TEST_F(Pair, Mismatch) { SumOnThreads(8); }
TEST_F(Pair, GoodAfterMismatch) { ExpectHealth(); }

TEST_F(Pair, SameMismatch) { SumOnThreads(8); }

// The child of each sets the fixture up, or takes a buffer, and releases nothing.
TEST_F(Pair, GoodDeath) {
    void *buffer;
    EXPECT_DEATH((cudaMalloc(&buffer, 64), abort()), "");
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    EXPECT_EXIT(exit(3), testing::ExitedWithCode(3), "");
}

TEST_F(Pair, Leak) {
    cudaStream_t stream;
    cudaStreamCreate(&stream);
}

TEST_F(Pair, NeverHappens) {
    allcheck::ExpectMisuse expected("counts differ");
    SumOnThreads(16);
}

struct DestroysTwice : testing::Test {
    void TearDown() override {
        std::thread([] {
            void *buffer;
            cudaMalloc(&buffer, 64);
            cudaStream_t stream;
            cudaStreamCreate(&stream);
            cudaStreamDestroy(stream);
            cudaStreamDestroy(stream);
        }).join();
    }
};
TEST_F(DestroysTwice, InTearDown) {}

TEST(Alone, OpenGroup) { ncclGroupStart(); }

struct Later : Pair {};
TEST_F(Later, GoodAfterOpenGroup) { ExpectHealth(); }
