package input

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/timing"
)

func namedPipe(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "pipe")
	NewWithT(t).Expect(syscall.Mkfifo(path, 0o600)).To(Succeed())
	return path
}

// pipe returns what a shell gives for <(command), and the command's end of that.
func pipe(t *testing.T) (string, *os.File) {
	reader, writer, err := os.Pipe()
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() {
		_ = reader.Close()
		_ = writer.Close()
	})
	return fmt.Sprint("/dev/fd/", reader.Fd()), writer
}

func TestFilesAndPipesAreReadWhole(t *testing.T) {
	g := NewWithT(t)
	for _, text := range []string{"", "short", strings.Repeat("long", 200_000)} {
		file := filepath.Join(t.TempDir(), "file")
		g.Expect(os.WriteFile(file, []byte(text), 0o600)).To(Succeed())
		unnamed, writer := pipe(t)
		go func() {
			defer writer.Close()
			_, _ = writer.WriteString(text)
		}()
		named := namedPipe(t)
		go func() { _ = os.WriteFile(named, []byte(text), 0) }()

		for _, path := range []string{file, unnamed, named} {
			data, err := Read(t.Context(), path, len(text))
			g.Expect(string(data), err).To(Equal(text), path)
		}
	}
	g.Expect(Read(t.Context(), os.DevNull, 1)).To(BeEmpty())
	g.Expect(Read(t.Context(), "absent", 1)).Error().To(MatchError(fs.ErrNotExist))
}

func TestAnEndlessDeviceIsTooLarge(t *testing.T) {
	for _, path := range []string{"/dev/zero", "/dev/urandom"} {
		NewWithT(t).Expect(Read(t.Context(), path, 1<<20)).Error().To(MatchError(ErrTooLarge), path)
	}
}

func TestWhatGivesNothingIsRefusedAfterTheSilence(t *testing.T) {
	times := timing.Default().Input
	times.Silence = 100 * time.Millisecond
	stalled, writer := pipe(t)
	_, _ = writer.WriteString("a start")
	paths := []string{namedPipe(t), stalled}
	if terminal, err := os.Open("/dev/ptmx"); err == nil {
		_ = terminal.Close()
		paths = append(paths, terminal.Name())
	}
	for _, path := range paths {
		NewWithT(t).Expect(read(t.Context(), path, 1<<20, times)).Error().To(MatchError("nothing was written to it for 100ms"), path)
	}
}

func TestAReadEndsWithItsContext(t *testing.T) {
	cause := errors.New("interrupted")
	ctx, cancel := context.WithTimeoutCause(t.Context(), 10*time.Millisecond, cause)
	defer cancel()
	NewWithT(t).Expect(Read(ctx, namedPipe(t), 1)).Error().To(MatchError(cause))
}

func TestWorkThatHangsIsLeftBehind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, err := Within(t.Context(), time.Minute, func(context.Context) (int, error) {
			<-t.Context().Done()
			return 0, nil
		})
		NewWithT(t).Expect(err).To(MatchError("reading it took over 1m0s"))
	})
}
