// Package dropin presents the mock through the C ABIs of NCCL, CUDA's runtime and driver, NVML, RCCL and HIP,
// so that a program in any language runs on mock GPUs unchanged. It needs Linux.
//
// The libraries are thin C clients of the mock's hub, compiled on first use. They are not
// a Go c-shared build, which would take over the signal handlers of a Go program that loaded it.
//
// Their source is under c, in a folder for each library that it stands for. All of them use c/client, and none uses another.
package dropin
