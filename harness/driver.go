package harness

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"

	"github.com/onsi/ginkgo/v2"

	"github.com/allcheck/allcheck/harness/internal/engine"
	"github.com/allcheck/allcheck/internal/verdict"
)

// driver is the Ginkgo process's side of every world.
type driver struct {
	// mu matters when Ginkgo abandons an interrupted spec, or a spec runs bodies from several goroutines.
	mu   sync.Mutex
	pool *engine.Pool
}

// run ends the spec itself unless the body ran. Its error is the body's failure.
func (d *driver) run(ctx context.Context, w *World, body int, input []byte, requirements []Requirement) ([][]byte, error) {
	ginkgo.GinkgoHelper()
	d.mu.Lock()
	defer d.mu.Unlock()
	skipIfUnmet(unmet(requirements, w.world, nil))
	ranks, err := d.pool.Get(ctx, w.world, func() []string { return specs.outline(w) })
	if errors.Is(err, engine.ErrGivenUp) {
		markSpec(verdict.Spec{Outcome: verdict.NotRun})
		ginkgo.Skip(err.Error())
	}
	if engine.IsUnavailable(err) {
		markSpec(verdict.Spec{Outcome: verdict.Unavailable})
	}
	d.failOn(w, err)
	skipIfUnmet(unmet(requirements, w.world, ranks.Identities))

	markSpec(verdict.Spec{Ran: platformOf(ranks.Identities)})
	outcome, err := ranks.Run(ctx, body, input)
	if err == nil && outcome.Skipped != "" {
		ginkgo.Skip(outcome.Skipped)
	}
	return outcome.Values, err
}

func skipIfUnmet(lack string) {
	ginkgo.GinkgoHelper()
	if lack != "" {
		markSpec(verdict.Spec{Outcome: verdict.Unsupported})
		ginkgo.Skip("unsupported: " + lack)
	}
}

func (d *driver) failOn(w *World, err error) {
	ginkgo.GinkgoHelper()
	if err != nil {
		ginkgo.Fail(err.Error() + "\n  replay: " + d.replay(w))
	}
}

func (d *driver) replay(w *World) string {
	folder, _ := os.Getwd() // a test runs in its package's folder
	level := ""
	if w.Full() {
		level = " ALLCHECK_LEVEL=full"
	}
	return fmt.Sprintf("ALLCHECK_BACKENDS=%s ALLCHECK_RANKS=%d ALLCHECK_SEED=%d%s go test -C %s -count=1 -ginkgo.focus %s",
		shellWord(w.world.Backend), w.Size(), w.config.Seed, level, shellWord(folder), shellWord(focusOnCurrentSpec()))
}

func focusOnCurrentSpec() string {
	return regexp.QuoteMeta(strings.TrimSpace(ginkgo.CurrentSpecReport().FullText())) + "$"
}

var plainWord = regexp.MustCompile(`^[\w./:,=@+-]+$`)

func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

func (d *driver) close(ctx context.Context) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.pool.Close(ctx)
}
