package bridge

import (
	"os/exec"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/timing"
)

// It is not parallel, since it stops the whole process.
func TestAWaitLeavesOutTheTimeForWhichItsRankWasStopped(t *testing.T) {
	g := NewWithT(t)
	d, fake := newFakeDevice(t)
	result := make(chan error, 1)
	go func() { result <- d.helper.do(t.Context(), exchange{request: &syncRequest{}, limit: 2 * time.Second}) }()
	request := <-fake.heard
	g.Expect(exec.Command("sh", "-c", "kill -STOP $PPID; sleep 2; kill -CONT $PPID").Run()).To(Succeed())
	fake.heard <- request
	fake.replyWith(`"result": null`, "")
	g.Expect(<-result).To(Succeed())
}

func TestALibrarysOwnTimeoutOutlastsASuspension(t *testing.T) {
	request := newOpenRequest(ccl.Seat{Timeout: time.Second}, choice{}, timing.Default().Bridge)
	NewWithT(t).Expect(request.Timeout).To(BeNumerically(">", (7 * 24 * time.Hour).Seconds()))
}
