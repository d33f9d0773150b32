package console

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/rivo/uniseg"
	"golang.org/x/sys/unix"
)

const failure = `
[2/3] FAILED: all-reduce
  wrong on 1 rank
    rank 2: never written
  output:
    [rank 2] \x1b]0;title\x07\x0dred
  replay: allcheck run --seed 1

`

func TestATerminalGetsABarThatLeavesOnlyTheFailures(t *testing.T) {
	const columns = 70
	t.Setenv("TERM", "xterm")
	g := NewWithT(t)
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	g.Expect(err).NotTo(HaveOccurred())
	defer screen.Close()
	g.Expect(unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0)).To(Succeed())
	g.Expect(unix.IoctlSetWinsize(int(screen.Fd()), unix.TIOCSWINSZ, &unix.Winsize{Row: 24, Col: columns})).To(Succeed())
	number, err := unix.IoctlGetInt(int(screen.Fd()), unix.TIOCGPTN)
	g.Expect(err).NotTo(HaveOccurred())
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_WRONLY|unix.O_NOCTTY, 0)
	g.Expect(err).NotTo(HaveOccurred())
	go func() {
		defer terminal.Close()
		run(New(terminal, 3, false))
	}()
	sent, _ := io.ReadAll(screen) // it ends with an error when the terminal is closed

	var left string
	var bars []string
	for drawing := range strings.SplitSeq(strings.ReplaceAll(string(sent), "\r\n", "\n"), eraseLine) {
		end := strings.LastIndexByte(drawing, '\n') + 1
		left += drawing[:end]
		bars = append(bars, drawing[end:])
		g.Expect(uniseg.StringWidth(drawing[end:])).To(BeNumerically("<", columns))
	}
	g.Expect(left).To(Equal(failure + "half a line\nand the rest\n"))
	g.Expect(bars).To(ContainElements(MatchRegexp(`^0% .* 0/3  broadcast`), MatchRegexp(`^66% \|█+ +\|.* 2/3, 1 failed  fp8`), MatchRegexp(`^100% .* 3/3`)))
	g.Expect(bars).To(ContainElement(MatchRegexp(`^83% .* 2/3, 1 failed  5m left`)))
	g.Expect(bars[len(bars)-1]).To(BeEmpty())
}
