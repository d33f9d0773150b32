package nccltests_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/internal/nccltests"
	"github.com/allcheck/allcheck/internal/test/golden"
)

// parse takes a line as a shell would, with its variables first. An underscore in a variable's value stands for a space.
func parse(line string) (*nccltests.Command, error) {
	words := strings.Fields(line)
	variables := map[string]string{}
	for strings.HasPrefix(words[0], "NCCL_") {
		name, value, _ := strings.Cut(words[0], "=")
		variables[name] = value
		if name == "NCCL_TESTS_SPLIT" {
			variables[name] = strings.ReplaceAll(value, "_", " ")
		}
		words = words[1:]
	}
	program, _ := nccltests.ProgramAt(words[0])
	return nccltests.Parse(program, words, func(name string) string { return variables[name] })
}

func mustParse(t *testing.T, line string) *nccltests.Command {
	t.Helper()
	command, err := parse(line)
	NewWithT(t).Expect(err).NotTo(HaveOccurred(), line)
	return command
}

func TestAProgramIsKnownByItsFilesName(t *testing.T) {
	for path, want := range map[string]nccltests.Program{
		"all_reduce_perf": "all_reduce", "/opt/bin/reduce_scatter_perf_mpi": "reduce_scatter", "./alltoallv_perf": "alltoallv",
		"allcheck": "", "all_reduce": "", "barrier_perf": "", "/opt/gather_perf/allcheck": "",
	} {
		program, isProgram := nccltests.ProgramAt(path)
		NewWithT(t).Expect(isProgram).To(Equal(want != ""), path)
		NewWithT(t).Expect(!isProgram || program == want).To(BeTrue(), path)
	}
}

func TestEveryFlagHasItsMeaningInEachOfGetoptsForms(t *testing.T) {
	want := nccltests.Command{
		Program: "reduce", Threads: 2, GPUs: 4, MinBytes: 512, MaxBytes: 8 << 30, StepBytes: 16, StepFactor: 2,
		Type: "half", Op: "mulsum", Root: nccltests.AllRoots, Cycles: 0, Average: 3, SkippedIters: 5, Timeout: 60, CTAPolicy: 1,
		ParallelInit: true, ReportsCPUTime: true, ReportsTimestamps: true, ReportsMemory: true, OutputFile: "a.json",
		Method: nccltests.Method{
			Warmups: 7, Iters: 8, Aggregated: 3, Checks: 9, Blocking: nccltests.Wait, Registration: nccltests.SymmetricRegistration,
			Unalign: 6, TimesEach: true, OnDefaultStream: true,
		},
	}
	for _, line := range []string{
		"-t 2 -g 4 -b 512 -e 8G -i 16 -f 2 -n 8 -m 3 -w 7 -N 0 -p 1 -c 9 -o mulsum -d half -r -1 -z 2 -y 1 -T 60 -G 0 -C 1 -S 1 " +
			"-J a.json -a 3 -R 2 -x 1 -D 0 -M 1 -u 6 -I 1 -K 5",
		"-t2 -g4 -b0.5k -e8GiB -i0x10 -f0x2 -n010 -m3 -w7 -N0 -p1 -c9 -omulsum -dhalf -rall -z2 -y1 -T60 -C1 -S1 -Ja.json -a3 -R2 -x1 -M1 -u6 -I1 -K5",
		"--nthreads=2 --ngpus 4 --minb 512 --max=8g --stepb 16 --stepf 2 --iters 8 --agg 3 --warmup_iters 7 --run_cycles 0 --par 1 --check 9 " +
			"--op mulsum --datatype half --root all --blocking 2 --stream_null 1 --timeout 60 --cudagraph 0 --report_cputime 1 " +
			"--report_timestamps 1 --output_file a.json --average 3 --local_register 2 --cta_policy 1 --device_implementation 0 --memory 1 " +
			"--unalign 6 --per_iter_timing 1 --per_iter_skip 5",
	} {
		command := mustParse(t, "reduce_perf "+line)
		command.Args = nil
		NewWithT(t).Expect(*command).To(Equal(want), line)
	}
}

func TestTheDefaultsAreThoseOfNCCLTests(t *testing.T) {
	g, command := NewWithT(t), mustParse(t, "all_reduce_perf")
	g.Expect(command.Method).To(Equal(nccltests.Method{Warmups: 1, Iters: 20, Aggregated: 1, Checks: 1}))
	g.Expect(command.RanksPerTask()).To(Equal(1))
	g.Expect(slices.Collect(command.Sizes(1 << 40))).To(Equal([]int{32 << 20}))
	g.Expect(slices.Collect(mustParse(t, "all_reduce_perf -b 30M").Sizes(1 << 40))).To(Equal([]int{30 << 20, 31 << 20, 32 << 20}))
}

func TestSizesEndWhereTheMemoryDoes(t *testing.T) {
	g, command := NewWithT(t), mustParse(t, "all_reduce_perf -b 8G -e 64G -f 2")
	g.Expect(command.SizeLimit(80 << 30)).To(Equal(25 << 30))
	g.Expect(mustParse(t, "all_reduce_perf -c 0").SizeLimit(16 << 30)).To(Equal(7 << 30))
	g.Expect(slices.Collect(command.Sizes(25 << 30))).To(Equal([]int{8 << 30, 16 << 30}))
	g.Expect(slices.Collect(command.Sizes(1 << 30))).To(Equal([]int{1 << 30}))
}

func TestWhatIsNotHonouredIsNamed(t *testing.T) {
	var said []string
	for _, line := range []string{
		"-q", "--m 1", "-n", "-n many", "-n 0", "-R 3", "-b 8X", "-b 2K -e 1K", "-b 0 -f 2", "-i 0", "-t 64 -g 64",
		"-D 1", "-D 1 -R 2", "-G 1 -z 1", "-J out.csv",
		"NCCL_TESTS_SPLIT=XOR_1", "NCCL_TESTS_SPLIT=MOD_0", "NCCL_TESTS_SPLIT_MASK=rail", "NCCL_TESTS_MIN_BW=fast", "NCCL_TESTS_DEVICE=first",
		"-T 60s", "-V 8", "-d fp16 -o mean", "-I 2", "-I 1 -G 1 -z 3", "-K 20", "-K 1", "-b 8 128M",
	} {
		whole := "all_reduce_perf " + line
		if strings.HasPrefix(line, "NCCL_") {
			whole = line + " all_reduce_perf"
		}
		said = append(said, "$ "+whole)
		command, err := parse(whole)
		if refusal, ok := errors.AsType[*nccltests.Refusal](err); ok {
			said = append(said, fmt.Sprintf("status %d: %s", refusal.Status, refusal.Message))
			continue
		}
		lines := slices.Concat(command.Fallbacks, command.Notes)
		NewWithT(t).Expect(lines).NotTo(BeEmpty(), line)
		said = append(said, lines...)
	}
	golden.Failure(t, "commands", strings.Join(said, "\n"))
}

func TestASplitColorsTheTasks(t *testing.T) {
	for variables, want := range map[string][]int{
		"":                          {0, 0, 0, 0, 0, 0},
		"NCCL_TESTS_SPLIT=AND_0x1":  {0, 1, 0, 1, 0, 1},
		"NCCL_TESTS_SPLIT=or0b11":   {3, 3, 3, 3, 7, 7},
		"NCCL_TESTS_SPLIT=%3":       {0, 1, 2, 0, 1, 2},
		"NCCL_TESTS_SPLIT=DIV_2":    {0, 0, 1, 1, 2, 2},
		"NCCL_TESTS_SPLIT_MASK=0x0": {0, 0, 0, 0, 0, 0},
		"NCCL_TESTS_SPLIT_MASK=12 NCCL_TESTS_SPLIT=/1": {0, 0, 2, 2, 0, 0},
	} {
		split := mustParse(t, variables+" all_reduce_perf").Split
		for task, color := range want {
			NewWithT(t).Expect(split.ColorOf(task)).To(Equal(color), variables)
		}
	}
	place, size := nccltests.Split{Operator: "%", Operand: 2}.PlaceOf(5, 10, 2)
	NewWithT(t).Expect([]int{place, size}).To(Equal([]int{3, 6}))
}

func TestAMatrixIsScaledAndRoundedOrRefusedByName(t *testing.T) {
	g, path := NewWithT(t), filepath.Join(t.TempDir(), "matrix")
	read := func(text, flags string) (nccltests.Traffic, error) {
		g.Expect(os.WriteFile(path, []byte(text), 0o600)).To(Succeed())
		line := "NCCL_TESTS_ALLTOALLV_MATRIX_SCALE=2 NCCL_TESTS_ALLTOALLV_MATRIX_FILE=" + path + " alltoallv_perf " + flags
		return mustParse(t, line).ReadTraffic(t.Context(), 2)
	}
	g.Expect(read("0 100 1\n\n1e3 7 1\r\n1 1 1", "")).To(Equal(nccltests.Traffic{Matrix: [][]int{{0, 192}, {2000, 0}}, RowsInFile: 3}))

	var said []string
	for _, tc := range [][2]string{
		{"", ""}, {"1 2\n3", ""}, {"1 2 3\n4 5 6", ""}, {"1 -2\n3 4", ""}, {"1 nan\n3 4", ""}, {"1 2\n3 4", "-b 1M"}, {"0 800\n0 0", "-b 1K -e 1K"},
	} {
		_, err := read(tc[0], tc[1])
		g.Expect(err).To(HaveField("Status", nccltests.StatusInternal))
		said = append(said, strings.ReplaceAll(err.Error(), path, "FILE"))
	}
	golden.Failure(t, "matrices", strings.Join(said, "\n"))
}
