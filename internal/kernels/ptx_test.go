package kernels_test

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/kernels"
	"github.com/allcheck/allcheck/internal/test/testenv"
)

var update = flag.Bool("update", false, "rebuild kernels.ptx")

const howToRebuild = `run "go test ./internal/kernels -update -run ThePTXIsWhatTheSourceBuilds", with the components of .ci/install`

// titleOfSource returns what the PTX's first line must be.
func titleOfSource(t *testing.T) string {
	g, hash := NewWithT(t), sha256.New()
	files, err := fs.Glob(kernels.Source, "*")
	g.Expect(files, err).To(ContainElement("gpu.cu"))
	for _, file := range files {
		text, err := fs.ReadFile(kernels.Source, file)
		g.Expect(err).NotTo(HaveOccurred())
		hash.Write(text)
	}
	return fmt.Sprintf("// allcheck's kernels %.8x", hash.Sum(nil))
}

var (
	// leftOut is NVRTC's comments, and a hint to ptxas that is newer than the PTX claims to be.
	leftOut     = regexp.MustCompile(`(?m)^\s*(//.*|\.pragma "used_bytes_mask.*)?\n`)
	versionLine = regexp.MustCompile(`(?m)^\.version .*`)
)

// buildPTX compiles the source. NVRTC stamps its output with its own version of PTX, which an older driver would refuse.
// So that is lowered to CUDA 11.0's, and ptxas then refuses any instruction that is newer.
func buildPTX(t *testing.T) string {
	library := testenv.Component(t, "nvrtc/lib/libnvrtc.so.12")
	compiler := testenv.Compile(t, "nvrtc", "testdata/nvrtc.c", library, "-Wl,-rpath,"+filepath.Dir(library))
	output, err := testenv.Command(t.Context(), nil, compiler, "gpu.cu", "-Ic", "-arch=compute_70").CombinedOutput()
	NewWithT(t).Expect(err).NotTo(HaveOccurred(), "%s", output)
	ptx := versionLine.ReplaceAllString(leftOut.ReplaceAllString(string(output), ""), ".version 7.0")
	return titleOfSource(t) + "\n// Code generated from c/gpu.cu by ptx_test.go. DO NOT EDIT.\n" + ptx
}

func TestThePTXIsWhatTheSourceBuilds(t *testing.T) {
	if *update {
		NewWithT(t).Expect(os.WriteFile("kernels.ptx", []byte(buildPTX(t)), 0o644)).To(Succeed())
		return
	}
	if kernels.Title() != titleOfSource(t) { // this much needs no compiler
		t.Fatal("the source has changed since kernels.ptx was built: " + howToRebuild)
	}
	if kernels.PTX != buildPTX(t) {
		t.Fatal("kernels.ptx is not what NVRTC makes of the source: " + howToRebuild)
	}
}

func TestThePTXIsPlainTextThatNamesNoFile(t *testing.T) {
	NewWithT(t).Expect(regexp.MustCompile(`.*([^\t\n -~]|\.file|\w/).*`).FindAllString(kernels.PTX, -1)).
		To(ConsistOf(HavePrefix("// Code generated from c/gpu.cu")))
}

// assemble runs one of the two releases of ptxas, with every warning an error.
func assemble(t *testing.T, release, ptx, gpu string) testenv.Result {
	ptxas := testenv.Component(t, "ptxas-"+release+"/bin/ptxas")
	file := filepath.Join(t.TempDir(), "kernels.ptx")
	NewWithT(t).Expect(os.WriteFile(file, []byte(ptx), 0o600)).To(Succeed())
	return testenv.Run(t, nil, ptxas, "--warning-as-error", "--warn-on-spills", "--warn-on-local-memory-usage", "--verbose",
		"--gpu-name", gpu, "--output-file", file+".cubin", file)
}

func TestThePTXAssemblesForEachGenerationWithAllInRegisters(t *testing.T) {
	for release, gpus := range map[string][]string{
		"12": {"sm_70", "sm_80", "sm_90", "sm_100"},
		"13": {"sm_75", "sm_80", "sm_86", "sm_89", "sm_90", "sm_100", "sm_103", "sm_110", "sm_120"},
	} {
		for _, gpu := range gpus {
			t.Run("CUDA "+release+" for "+gpu, func(t *testing.T) {
				t.Parallel()
				NewWithT(t).Expect(assemble(t, release, kernels.PTX, gpu)).To(testenv.Ends(0, string(kernels.Fill), string(kernels.Check)))
			})
		}
	}
}

func TestPtxasRefusesAnInstructionThatOldDriversLack(t *testing.T) {
	newer := strings.Replace(kernels.PTX, "ld.global.cs.", "ld.global.L1::no_allocate.", 1)
	NewWithT(t).Expect(assemble(t, "12", newer, "sm_70")).To(testenv.Ends(255, `requires PTX ISA \.version 7\.4`))
}
