//go:build linux

package dropin

import (
	"os"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/test/testenv"
)

// runFramework runs Python on two GPUs. It keeps the program off the network, and from the developer's settings for Hugging Face.
func runFramework(t *testing.T, python string, args ...string) (output string, err error) {
	env := []string{
		"HF_HOME=" + t.TempDir(), "HF_HUB_OFFLINE=1", "HF_HUB_DISABLE_TELEMETRY=1",
		"MASTER_ADDR=127.0.0.1", "GLOO_SOCKET_IFNAME=lo", "OMP_NUM_THREADS=1",
	}
	onTwoGPUs := slowly
	onTwoGPUs.settings = ccl.Settings{"mock.devices": "2"}
	return onTwoGPUs.run(t, "env", slices.Concat(env, []string{python}, args)...)
}

// pythonWithFrameworks returns TEST_TORCH_FRAMEWORKS. Only the nightly run installs that, so its absence never fails a test.
func pythonWithFrameworks(t *testing.T) string {
	python := os.Getenv("TEST_TORCH_FRAMEWORKS")
	if python == "" {
		t.Skip("needs transformers and lightning: run .ci/install --nightly, and set TEST_TORCH_FRAMEWORKS to the Python of its torch-2.16")
	}
	return python
}

func TestAcceleratesOwnScriptsPassOnTheirPathForGPUs(t *testing.T) {
	t.Parallel()
	testenv.Python(t, "accelerate")
	const launch = "-m accelerate.commands.launch --multi_gpu --num_processes 2 --main_process_ip 127.0.0.1 --main_process_port 0"
	// A script that asks for FSDP has accelerate turn MULTI_GPU into that.
	paths := map[string]string{"test_ops": "MULTI_GPU", "test_script": "MULTI_GPU", "test_ddp_comm_hook": "MULTI_GPU", "test_merge_weights": "FSDP"}
	for script, path := range paths {
		t.Run(script, func(t *testing.T) {
			t.Parallel()
			g, args := NewWithT(t), append(strings.Fields(launch), torchPrograms+"with_accelerate.py", script, t.TempDir())
			output, err := runFramework(t, pythonWithTorch(t), args...)
			g.Expect(err).NotTo(HaveOccurred(), output)
			g.Expect(output).To(ContainSubstring("%s ran as %s on cuda:0 over nccl\n", script, path))
			g.Expect(output).To(ContainSubstring("%s ran as %s on cuda:1 over nccl\n", script, path))
		})
	}
}

const hasTheWeightsOfOneProcess = " on cuda:0 over nccl has the weights of one process\n"

func TestTheFrameworkTransformersEndsWithTheWeightsOfOneProcess(t *testing.T) {
	const torchrun = "-m torch.distributed.run --standalone --local-addr 127.0.0.1 --nproc-per-node 2"
	wrappers := map[string]string{"ddp": "DistributedDataParallel", "fsdp1": "FullyShardedDataParallel", "fsdp2": "FSDPLlamaForCausalLM"}
	python := pythonWithFrameworks(t)
	for strategy, wrapper := range wrappers {
		t.Run(strategy, func(t *testing.T) {
			g, args := NewWithT(t), append(strings.Fields(torchrun), torchPrograms+"with_transformers.py", strategy, t.TempDir())
			output, err := runFramework(t, python, args...)
			g.Expect(err).NotTo(HaveOccurred(), output)
			g.Expect(output).To(ContainSubstring(wrapper + hasTheWeightsOfOneProcess))
		})
	}
}

func TestTheFrameworkLightningEndsWithTheWeightsOfOneProcess(t *testing.T) {
	python := pythonWithFrameworks(t)
	for strategy, name := range map[string]string{"ddp": "DDPStrategy", "fsdp": "FSDPStrategy"} {
		t.Run(strategy, func(t *testing.T) {
			output, err := runFramework(t, python, torchPrograms+"with_lightning.py", strategy, t.TempDir())
			NewWithT(t).Expect(err).NotTo(HaveOccurred(), output)
			NewWithT(t).Expect(output).To(ContainSubstring(name + hasTheWeightsOfOneProcess))
		})
	}
}
